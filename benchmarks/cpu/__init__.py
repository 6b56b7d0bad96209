"""Client CPU of warmwire beside its peers. Run it with `uv run python -m benchmarks.cpu`."""
