"""The normal linear model. Under every prior here the draws are independent, with no Markov chain."""

from bayescourse.models.linear.fit import linear_regression

__all__ = ["linear_regression"]
