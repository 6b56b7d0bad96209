"""The `warmwire` command. Typer and Rich are imported here and nowhere else.

`main` picks a command, which reads its `options`, does its work and prints through `display`.
"""
