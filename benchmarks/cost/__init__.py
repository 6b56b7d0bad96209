"""What agent workloads cost under the simulated vendor. See docs/cost.md."""
