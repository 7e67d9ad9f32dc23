"""The Bayesian lasso."""

from bayescourse.models.lasso.fit import lasso

__all__ = ["lasso"]
