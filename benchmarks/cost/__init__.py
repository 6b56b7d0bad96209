"""What agent workloads cost in input tokens under the simulated vendor. See docs/cost.md."""
