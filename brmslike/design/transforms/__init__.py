"""The functions of a formula that work on whole columns. Each takes the scope and its call."""

from brmslike.design.transforms import factors, numeric

TRANSFORMS = numeric.TRANSFORMS | factors.TRANSFORMS
