"""R code with a call of brm(), read and never run."""

from brmslike.pasting.entry import from_r

__all__ = ["from_r"]
