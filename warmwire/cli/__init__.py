"""The `warmwire` command. Typer and Rich are imported here and nowhere else."""
