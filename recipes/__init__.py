"""Worked exercises from chapters 7 to 9 of *Statistical Rethinking*, each a short function on brmslike."""

from brmslike.recipes.registry import Printed, Result, names, run

__all__ = ["Printed", "Result", "names", "run"]
