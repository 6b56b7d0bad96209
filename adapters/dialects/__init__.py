"""Wire formats. A dialect turns values into bytes and back, and does no I/O."""
