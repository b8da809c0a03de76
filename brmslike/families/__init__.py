"""One declarative record for each response family."""

from brmslike.families.catalogue import FAMILIES
from brmslike.families.choice import find_family

__all__ = ["FAMILIES", "find_family"]
