"""The regression engine: any family, with any group effects and splines. Start reading at ``fit.py``."""

from bayescourse.models.glm.fit import glm, multilevel

__all__ = ["glm", "multilevel"]
