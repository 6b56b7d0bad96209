"""The live transport and its parts."""
