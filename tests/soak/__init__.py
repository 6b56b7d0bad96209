"""Runs the live stack on loopback sockets for many calls, and checks that nothing is left behind.

`steps` ends calls early at every step of the event loop. `load` makes many at once against a
faulty vendor.
"""
