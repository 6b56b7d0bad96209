"""Pure values and rules: no I/O, clock, environment or vendor name."""
