"""Grids of runs, as tables, paired tests and curves."""
