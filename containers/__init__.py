"""Settings, and the wiring of adapters to ports."""
