"""Regression with t errors on a stated number of degrees of freedom. Start reading at ``fit.py``."""

from bayescourse.models.robust.fit import robust_regression

__all__ = ["robust_regression"]
