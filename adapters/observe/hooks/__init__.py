"""The parts of the tap that know httpx and httpx2, which have the same public hooks."""
