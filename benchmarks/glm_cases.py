"""The six larger regressions: their data, their stated priors, our call, and how each peer is run."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

import bayescourse as bc

# Both we and nutpie have Normal(0, COEFFICIENT_SD) coefficients, HalfNormal(SCALE_SD) sds, and uniform correlations.
COEFFICIENT_SD, SCALE_SD = 5.0, 1.0


@dataclass(frozen=True)
class Nutpie:
    """A way to run nutpie. ``form`` chooses among the parameterisations in nutpie_glms.py."""

    form: tuple[str, ...]
    low_rank: bool
    draws: int
    tune: int = 400


@dataclass(frozen=True)
class Case:
    title: str
    load: Callable[[], pd.DataFrame]
    formula: str
    family: str
    nutpie: Nutpie
    """The fastest that ``python benchmarks/nutpie_glms.py`` found."""
    rstanarm: str | None
    """The function in r_peers.R, if rstanarm has the model."""
    options: dict[str, Any] = field(default_factory=dict)

    def fit(self, data: pd.DataFrame, **options: Any) -> bc.Posterior:
        prior: Any = bc.priors.Normal(0, sd=COEFFICIENT_SD)
        if self.family == "normal":
            prior = bc.priors.Independent(prior, bc.priors.HalfNormal(SCALE_SD))
        if "|" in self.formula:
            options["sd_prior"] = bc.priors.HalfNormal(SCALE_SD)
        with warnings.catch_warnings(action="ignore", category=bc.ModelWarning):  # the ticks are overdispersed
            return bc.glm(self.formula, data, self.family, prior=prior, **self.options, **options)


def simulated(rows: int, predictors: int, binary: bool = False) -> pd.DataFrame:
    """Normal predictors with correlations of 0.2, and a response that depends on them all."""
    rng = np.random.default_rng(1)
    X = rng.standard_normal((rows, predictors)) + 0.5 * rng.standard_normal((rows, 1))
    linear = 0.3 + X @ rng.normal(0, 0.5, predictors)
    y = (linear > rng.logistic(size=rows)).astype(float) if binary else linear + rng.standard_normal(rows)
    return pd.DataFrame(np.column_stack([X, y]), columns=[*(f"x{j}" for j in range(predictors)), "y"])


def _ticks() -> pd.DataFrame:
    data = bc.datasets.load("grouse_ticks").astype({"YEAR": "category"})
    return data.assign(height=(data["HEIGHT"] - 450) / 100)


def _words() -> pd.DataFrame:
    data = bc.datasets.load("word_recognition").query("correct")
    return data.assign(log_rt=np.log(data["rt"]))


CASES = {
    "cbpp": Case(
        "cbpp: binomial, 15 herds",
        lambda: bc.datasets.load("cbpp").astype({"period": "category"}),
        "incidence ~ period + (1 | herd)",
        "binomial",
        Nutpie(("centred",), low_rank=False, draws=10_000),
        "stan_cbpp",
        {"trials": "size"},
    ),
    "verbal_aggression": Case(
        "VerbAgg: binary, 316 people crossed with 24 items",
        lambda: bc.datasets.load("verbal_aggression"),
        "r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item)",
        "binomial",
        Nutpie(("centred", "centred"), low_rank=False, draws=4000),
        "stan_verbal_aggression",
    ),
    "grouse_ticks": Case(
        "grouseticks: Poisson, 118 broods nested in 63 places",
        _ticks,
        "TICKS ~ YEAR + height + (1 | LOCATION/BROOD)",
        "poisson",
        Nutpie(("non-centred", "centred"), low_rank=False, draws=10_000),
        "stan_grouse_ticks",
    ),
    "wine": Case(
        "wine: ordinal, 9 judges",
        lambda: bc.datasets.load("wine"),
        "rating ~ temp + contact + (1 | judge)",
        "ordinal",
        Nutpie(("centred",), low_rank=True, draws=10_000),
        None,
    ),
    "word_recognition": Case(
        "fhch2010: normal, 45 people crossed with 600 items, with slopes",
        _words,
        "log_rt ~ task * stimulus + density + frequency + (1 + stimulus | id) + (1 + task | item)",
        "normal",
        Nutpie(("centred", "non-centred"), low_rank=False, draws=10_000),
        "stan_word_recognition",
    ),
    "wide_logistic": Case(
        "Logistic, 2,000 × 200",
        lambda: simulated(2000, 200, binary=True),
        "y ~ .",
        "binomial",
        Nutpie(("plain",), low_rank=True, draws=6000),
        "stan_wide_logistic",
    ),
}
