"""Turns the role/content histories of other libraries into messages, and back.

Nothing is mended or left out on the way, as a request's encoder would. What cannot cross raises.
"""
