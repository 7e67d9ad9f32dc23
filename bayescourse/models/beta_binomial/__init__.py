"""Exchangeable proportions: the beta-binomial hierarchical model."""

from bayescourse.models.beta_binomial.fit import beta_binomial

__all__ = ["beta_binomial"]
