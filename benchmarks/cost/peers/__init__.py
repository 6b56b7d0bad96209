"""Agent loops on the real peer packages. Each runs in its own environment, without warmwire."""
