"""Group-level terms."""

from brmslike.terms.group.effects import GroupEffects

__all__ = ["GroupEffects"]
