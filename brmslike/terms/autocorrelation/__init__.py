"""Terms that make rows depend on each other, in time or in space."""

from brmslike.terms.special import SpecialTerm

KINDS: tuple[type[SpecialTerm], ...] = ()
