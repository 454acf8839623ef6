"""Runs the `maskestra` command as `python -m maskestra`."""

from maskestra.cli import main

main()
