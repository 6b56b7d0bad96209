"""The small protocols through which the rules reach the outside world."""
