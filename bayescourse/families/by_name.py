"""What ``family=`` may be."""

from bayescourse.families.continuous import Gamma, LogNormal, Normal, Student, Weibull
from bayescourse.families.counts import Binomial, NegativeBinomial, Poisson
from bayescourse.families.family import Family
from bayescourse.families.ordinal import Ordinal
from bayescourse.families.wrappers import ZeroInflated

FAMILIES: dict[str, Family] = {
    "normal": Normal(),
    "student": Student(),
    "lognormal": LogNormal(),
    "gamma": Gamma(),
    "weibull": Weibull(),
    "binomial": Binomial(),
    "ordinal": Ordinal(),
    "poisson": Poisson(),
    "negative_binomial": NegativeBinomial(),
    "zero_inflated_poisson": ZeroInflated(Poisson()),
    "zero_inflated_negative_binomial": ZeroInflated(NegativeBinomial()),
}
