"""Sources of model facts."""
