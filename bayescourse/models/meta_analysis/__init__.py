"""Meta-analysis: fixed effect, random effects, and a mixture of null and real effects."""

from bayescourse.models.meta_analysis.fit import meta_analysis

__all__ = ["meta_analysis"]
