"""The models of glm_cases.py in PyMC, each in several parameterisations, with its likelihood in the shortest form.

python benchmarks/nutpie_glms.py [CASE ...]    # time every parameterisation, with both mass matrices
"""

import itertools
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from glm_cases import CASES, COEFFICIENT_SD, SCALE_SD, Nutpie

Draws = dict[str, np.ndarray]
Reader = Callable[[Draws], Draws]


class Coefficients:
    """Sampled as ``level`` and ``slopes`` of centred predictors. The prior is on the predictors as they stand."""

    def __init__(self, X: pd.DataFrame) -> None:
        self.names, self.means = list(X), X.mean().to_numpy()
        self.centred = X - self.means
        self.level, self.slopes = pm.Flat("level"), pm.Normal("slopes", 0, COEFFICIENT_SD, shape=X.shape[1])
        pm.Potential("intercept", -0.5 * ((self.level - self.means @ self.slopes) / COEFFICIENT_SD) ** 2)

    def by(self, groups: Any, columns: slice) -> Any:
        """The part of the linear predictor from these columns, which are constant within each group."""
        values = self.centred.iloc[:, columns].groupby(np.asarray(groups))
        assert (values.nunique() == 1).all(axis=None)
        return values.first().to_numpy() @ self.slopes[columns]

    def read(self, s: Draws) -> Draws:
        slopes = dict(zip(self.names, np.moveaxis(s["slopes"], -1, 0), strict=True))
        return {"Intercept": s["level"] - s["slopes"] @ self.means} | slopes


def _columns(data: pd.DataFrame, *names: str) -> pd.DataFrame:
    """The design's columns, from names such as ``x`` and ``g[T.level]``."""
    parts = {name: name.removesuffix("]").partition("[T.") for name in names}
    columns = {
        name: data[column].astype(str) == level if level else data[column] for name, (column, _, level) in parts.items()
    }
    return pd.DataFrame(columns, dtype=float)


def _codes(column: pd.Series) -> np.ndarray:
    return pd.factorize(column, sort=True)[0]


def _normal(name: str, mean: Any, sd: Any, size: int, form: str) -> Any:
    """Group effects, with the group's own predictors in their mean."""
    if form == "centred":
        return pm.Normal(name, mean, sd, shape=size)
    return mean + sd * pm.Normal(name, shape=size)


def _sds(s: Draws, *names: str) -> Draws:
    return dict(zip(names, np.moveaxis(s["sd"], -1, 0), strict=True))


def cbpp(data: pd.DataFrame, herds: str) -> Reader:
    b = Coefficients(_columns(data, "period[T.2]", "period[T.3]", "period[T.4]"))
    herd = _normal("herd", b.level, pm.HalfNormal("sd", SCALE_SD), data["herd"].nunique(), herds)
    linear = herd[_codes(data["herd"])] + b.centred.to_numpy() @ b.slopes
    y, n = data[["incidence", "size"]].to_numpy(dtype=float).T
    pm.Potential("likelihood", pt.sum(y * linear - n * pt.softplus(linear)))
    return lambda s: b.read(s) | {"sd_Intercept": s["sd"]}


def verbal_aggression(data: pd.DataFrame, people: str, items: str) -> Reader:
    """Everyone answers every item, so the linear predictor is an outer sum and needs no indexing."""
    b = Coefficients(_columns(data, "Anger", "Gender[T.M]", "btype[T.scold]", "btype[T.shout]", "situ[T.self]"))
    y, sd = data.pivot(index="id", columns="item", values="r2").to_numpy(float), pm.HalfNormal("sd", SCALE_SD, shape=2)
    person = _normal("person", b.by(data["id"], slice(2)), sd[0], y.shape[0], people)
    item = _normal("item", b.level + b.by(data["item"], slice(2, None)), sd[1], y.shape[1], items)
    pm.Potential("likelihood", y.sum(1) @ person + y.sum(0) @ item - pt.softplus(person[:, None] + item).sum())
    return lambda s: b.read(s) | _sds(s, "sd_Intercept|id", "sd_Intercept|item")


def grouse_ticks(data: pd.DataFrame, places: str, broods: str) -> Reader:
    """The chicks of a brood share their predictors, so their counts are added up."""
    b, sd = Coefficients(_columns(data, "YEAR[T.96]", "YEAR[T.97]", "height")), pm.HalfNormal("sd", SCALE_SD, shape=2)
    grouped = data.groupby("BROOD")
    place = _normal("place", b.level, sd[0], data["LOCATION"].nunique(), places)
    mean = place[_codes(grouped["LOCATION"].first())] + b.by(data["BROOD"], slice(None))
    brood = _normal("brood", mean, sd[1], len(grouped), broods)
    y, n = grouped["TICKS"].agg(["sum", "size"]).to_numpy(dtype=float).T
    pm.Potential("likelihood", pt.sum(y * brood - n * pt.exp(brood)))
    return lambda s: b.read(s) | _sds(s, "sd_Intercept|LOCATION", "sd_Intercept|LOCATION:BROOD")


def wine(data: pd.DataFrame, judges: str) -> Reader:
    """A category's probability is expit(upper) × expit(-lower) × (1 - exp(-gap))."""
    b, y = Coefficients(_columns(data, "temp[T.warm]", "contact[T.yes]")), _codes(data["rating"])
    gaps, to_cuts = pm.HalfCauchy("gaps", 1, shape=3), np.tri(4, 3, -1) - np.tri(4, 3, -1).mean(axis=0)
    judge = _normal("judge", b.level, pm.HalfNormal("sd", SCALE_SD), data["judge"].nunique(), judges)
    # Each row has a term for the cut above it and one for the cut below, and all are linear in the parameters.
    design = np.column_stack([np.eye(data["judge"].nunique())[_codes(data["judge"])], b.centred])
    above = np.column_stack([design[y < 4], -to_cuts[y[y < 4]]])
    below = np.column_stack([-design[y > 0], to_cuts[y[y > 0] - 1]])
    terms = np.vstack([above, below]) @ pt.concatenate([judge, b.slopes, gaps])
    pm.Potential("likelihood", pt.sum(np.bincount(y)[1:-1] * pt.log1mexp(-gaps)) - pt.softplus(terms).sum())

    def read(s: Draws) -> Draws:
        found = b.read(s)
        cuts = s["gaps"] @ to_cuts.T - found.pop("Intercept")[..., None]
        return found | {f"cut_{k + 1}|{k + 2}": cuts[..., k] for k in range(4)} | {"sd_Intercept": s["sd"]}

    return read


def _pair(name: str, level: Any, slope: Any, sd: Any, rho: Any, size: int, form: str) -> Any:
    """A group's means in two conditions, when its intercept and its slope between them are correlated."""
    first = _normal(f"{name}_first", level, sd[0], size, form)
    mean = first + slope + rho * sd[1] / sd[0] * (first - level)
    return first, _normal(f"{name}_second", mean, sd[1] * pt.sqrt(1 - rho**2), size, form)


def word_recognition(data: pd.DataFrame, people: str, items: str) -> Reader:
    """A row's mean is a person's term plus an item's, so the sum of squares needs only counts and totals."""
    X = _columns(data, "task[T.naming]", "stimulus[T.word]", "density[T.low]", "frequency[T.low]")
    naming, word = X.iloc[:, :2].to_numpy(dtype=int).T
    who, what, y = _codes(data["id"]), _codes(data["item"]), data["log_rt"].to_numpy()
    of_person, of_item = X.groupby(who).first().to_numpy()[:, 0], X.groupby(what).first().to_numpy()[:, 2:]
    beta, sd = pm.Normal("beta", 0, COEFFICIENT_SD, shape=6), pm.HalfNormal("sd", SCALE_SD, shape=5)
    rho, n_people, n_items = pm.Uniform("rho", -1, 1, shape=2), len(of_person), len(of_item)
    level, slope = beta[0] + beta[1] * of_person, beta[2] + beta[5] * of_person
    person = _pair("person", level + of_item.mean(axis=0) @ beta[3:5], slope, sd[:2], rho[0], n_people, people)
    item = _pair("item", (of_item - of_item.mean(axis=0)) @ beta[3:5], 0, sd[2:4], rho[1], n_items, items)
    squares = y @ y
    for terms, cell in ((person, who + n_people * word), (item, what + n_items * naming)):
        values = pt.concatenate(terms)
        squares += pt.sum(values * (np.bincount(cell) * values - 2 * np.bincount(cell, y)))
    for task in (0, 1):
        counts = np.zeros((2, n_people, n_items))
        np.add.at(counts, (word, who, what), naming == task)
        counts = counts.reshape(-1, n_items)
        used = np.flatnonzero(counts.any(axis=1))
        squares += 2 * pt.concatenate(person)[used] @ (counts[used] @ item[task])
    pm.Potential("likelihood", -len(y) * pt.log(sd[4]) - squares / (2 * sd[4] ** 2))
    task_name, stimulus_name = X.columns[:2]
    names = ["Intercept", *X, f"{task_name}:{stimulus_name}"]
    sds = ["sd_Intercept|id", f"sd_{stimulus_name}|id", "sd_Intercept|item", f"sd_{task_name}|item", "sigma"]
    correlations = [f"corr_Intercept_{stimulus_name}|id", f"corr_Intercept_{task_name}|item"]

    def read(s: Draws) -> Draws:
        draws = np.concatenate([s["beta"], s["sd"], s["rho"]], axis=-1)
        return dict(zip([*names, *sds, *correlations], np.moveaxis(draws, -1, 0), strict=True))

    return read


def wide_logistic(data: pd.DataFrame, form: str) -> Reader:
    names = ["Intercept", *data.columns.drop("y")]
    X, y = np.column_stack([np.ones(len(data)), data[names[1:]]]), data["y"].to_numpy()
    # Rotating to orthogonal columns leaves the prior as it is.
    back = np.linalg.eigh(X.T @ X)[1] if form == "orthogonal" else np.eye(len(names))
    theta = pm.Normal("theta", 0, COEFFICIENT_SD, shape=len(names))
    X = X @ back
    pm.Potential("likelihood", (y @ X) @ theta - pt.softplus(X @ theta).sum())
    return lambda s: dict(zip(names, np.moveaxis(s["theta"] @ back.T, -1, 0), strict=True))


BOTH = ("centred", "non-centred")
MODELS: dict[str, tuple[Callable[..., Reader], list[tuple[str, ...]]]] = {
    "cbpp": (cbpp, [BOTH]),
    "verbal_aggression": (verbal_aggression, [BOTH, BOTH]),
    "grouse_ticks": (grouse_ticks, [BOTH, BOTH]),
    "wine": (wine, [BOTH]),
    "word_recognition": (word_recognition, [BOTH, BOTH]),
    "wide_logistic": (wide_logistic, [("plain", "orthogonal")]),
}


def compiled(name: str, data: pd.DataFrame, form: tuple[str, ...]) -> Callable[[Nutpie, int], Draws]:
    """Compile a model, and return a function that samples it with one chain, given the settings and a seed."""
    # This warning is about PyTensor's C code. nutpie compiles with Numba, which has SciPy's BLAS.
    warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")
    with pm.Model() as model:
        read = MODELS[name][0](data, *form)
    program = nutpie.compile_pymc_model(model)

    def sample(settings: Nutpie, seed: int) -> Draws:
        trace = nutpie.sample(
            program,
            draws=settings.draws,
            tune=settings.tune,
            low_rank_modified_mass_matrix=settings.low_rank,
            chains=1,
            cores=1,
            seed=seed + 1,
            save_warmup=False,
            progress_bar=False,
        )
        return read({key: values.to_numpy() for key, values in trace.posterior.items()})

    return sample


def search(name: str) -> None:
    from measure import ess

    case = CASES[name]
    for form in itertools.product(*MODELS[name][1]):
        sample = compiled(name, case.load(), form)
        for low_rank in (False, True):
            start = time.process_time()
            draws = sample(Nutpie(form, low_rank, case.nutpie.draws, case.nutpie.tune), 1)
            seconds = time.process_time() - start
            least, worst = min((ess(values), key) for key, values in draws.items())
            print(f"{name} {form} {low_rank=}: {least / seconds:,.0f} ESS/s, {seconds:.1f} s, {worst}", flush=True)


if __name__ == "__main__":
    for each in sys.argv[1:] or CASES:
        search(each)
