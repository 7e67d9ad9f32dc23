"""The distributions of a response, given its linear predictor."""

from bayescourse.families.by_name import FAMILIES
from bayescourse.families.family import Family, Given

__all__ = ["FAMILIES", "Family", "Given"]
