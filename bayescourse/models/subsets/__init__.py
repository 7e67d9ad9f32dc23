"""Every subset of a regression's terms: Bayes factors, inclusion probabilities and model averaging."""

from bayescourse.models.subsets.fit import all_subsets

__all__ = ["all_subsets"]
