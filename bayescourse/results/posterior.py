"""Draws from a posterior, with their summaries and plots."""

import math
import numbers
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array
from bayescourse.data.arguments import explain_methods, explains_arguments
from bayescourse.data.validation import between_0_and_1, number, one_of, require_memory, suggestion, whole_number
from bayescourse.results import diagnostics
from bayescourse.results.blocks import blocks
from bayescourse.results.display import Tabulated, percent
from bayescourse.results.export import data_tree
from bayescourse.warning import warn

DEFAULT_DRAWS = 10_000
NO_MARGINAL_LIKELIHOOD = (
    "This model's marginal likelihood has no exact form. Write down its log density and estimate the "
    "marginal likelihood by bridge sampling."
)
IMPROPER_PRIOR = (
    "The prior is improper: it is defined only up to a constant, and so is the marginal likelihood. "
    "Fit with a proper prior from bayescourse.priors, or use a test from bayescourse.bayes_factor."
)


class UnknownParameterError(KeyError, ValueError):
    """A posterior was asked for a name that it does not have."""

    __str__ = ValueError.__str__


def independent_shape(draws: int, parameters: int = 1) -> tuple[int, int]:
    """The (chain, draw) shape of every fit: four rows where they divide evenly, and otherwise one."""
    draws = whole_number(draws, "draws")
    require_memory(3 * draws * parameters, f"{draws:,} draws of {parameters:,} parameters")
    chains = 4 if draws % 4 == 0 else 1
    return chains, draws // chains


def tails(probability: float, name: str = "probability") -> tuple[float, float]:
    """The levels of the two quantiles that end an equal-tailed interval."""
    tail = (1 - between_0_and_1(probability, name)) / 2
    return tail, 1 - tail


@explains_arguments
def interval(draws: Any, probability: float = 0.95, *, kind: str = "equal_tailed") -> Array:
    """The credible interval of draws shaped (chain, draw, ...) or (draw,), as ``[low, high]``.

    ``kind="hdi"`` gives the highest-density interval: the shortest single interval that holds this probability.

    >>> import numpy as np
    >>> import bayescourse as bc
    >>> bc.interval(np.arange(101.0), 0.9).round()
    array([ 5., 95.])
    """
    values = np.asarray(draws, dtype=float)
    values = values.reshape(math.prod(values.shape[:2]), *values.shape[2:])
    if one_of(kind, ("equal_tailed", "hdi"), "kind") == "equal_tailed":
        columns, levels = values.reshape(len(values), -1).T, tails(probability)
        parts = blocks(max(len(columns), 1), len(values), "Finding intervals")
        return np.hstack([np.quantile(np.sort(columns[at]), levels, axis=1) for at in parts]).reshape(
            2, *values.shape[1:]
        )
    from arviz_stats.base import array_stats

    return np.moveaxis(array_stats.hdi(values, between_0_and_1(probability, "probability"), axis=0), -1, 0)


def _require_chains(draws: Any) -> None:
    if not hasattr(draws, "items") or len(draws) == 0:
        raise ValueError(
            f"draws must be a dictionary with an array for each parameter, such as {{'mu': mu}}; found "
            f"{'an empty one' if hasattr(draws, 'items') else type(draws).__name__}."
        )
    for name, values in draws.items():
        if not callable(values) and np.ndim(values) < 2:
            raise ValueError(
                f"The draws of {name!r} must be shaped (chain, draw), found shape {np.shape(values)}. For one chain, "
                "pass np.atleast_2d(values), and add independent=True if the draws are independent."
            )


class Posterior(Tabulated):
    """Draws from a posterior. ``posterior["name"]`` is an array shaped (chain, draw, ...).

    One element of a vector goes by the name that its row has in a table, such as ``posterior["theta[3]"]``.

    Parameters
    ----------
    draws
        An array for each parameter. A function in its place is called on first use, so that draws for
        thousands of groups cost nothing until they are wanted.
    model
        A line that says what was fitted.
    independent
        True when the draws are independent. Otherwise they are checked for convergence at once.
    labels
        Names for the elements of each vector parameter.
    log_marginal_likelihood
        Its value, a function that computes it, or the reason why there is none.
    notes
        Sentences to display under the table.
    without_mean, without_sd
        Parameters whose posterior has no finite mean or variance, so that the summary shows none.
    checked
        Parameters whose convergence the sampler has already confirmed.
    """

    _slopes: Collection[str] = ()
    """The parameters that an interval plot sets against zero, on an axis of their own."""

    def __init_subclass__(cls) -> None:
        explain_methods(cls)

    @explains_arguments
    def __init__(
        self,
        draws: Mapping[str, Array | Callable[[], Array]],
        *,
        model: str = "Posterior",
        independent: bool = False,
        labels: Mapping[str, Sequence[Any]] | None = None,
        log_marginal_likelihood: float | Callable[[], float] | str = NO_MARGINAL_LIKELIHOOD,
        notes: Sequence[str] = (),
        without_mean: Collection[str] = (),
        without_sd: Collection[str] = (),
        checked: Collection[str] = (),
    ) -> None:
        _require_chains(draws)
        self._draws = dict(draws)
        self._main = [name for name, values in draws.items() if not callable(values)]
        self._log_marginal_likelihood = log_marginal_likelihood
        self._without = {"mean": set(without_mean), "sd": {*without_mean, *without_sd}}
        self.model = model
        self.independent = independent
        self.labels = dict(labels or {})
        self.notes = list(notes)
        self.converged = True
        doubtful = {} if independent else self._to_check(self.scalars([n for n in self._main if n not in checked]))
        if doubtful and (problem := diagnostics.convergence_problem(doubtful)):
            self.converged = False
            self.notes.insert(0, problem)
            warn(problem, diagnostics.ConvergenceWarning)

    def _to_check(self, scalars: dict[str, Array]) -> dict[str, Array]:
        """Those for which convergence is in question."""
        return scalars

    def __getitem__(self, name: str) -> Array:
        if isinstance(name, numbers.Real) and name not in self._draws:
            raise UnknownParameterError(
                f"A parameter's name was expected, such as {next(iter(self))!r}, found {name}. For the level of an "
                f"interval, write probability={name if 0 < float(name) < 1 else 0.9}."
            )
        if name not in self._draws:
            elements = self.scalars([vector for vector in self if str(name).startswith(f"{vector}[")])
            if name not in elements:
                known = list(elements or self)
                raise UnknownParameterError(f"There is no parameter {name!r}. {suggestion(name, known)}")
            return elements[name]
        values = self._draws[name]
        if callable(values):
            values = self._draws[name] = values()
        # Writing to the draws would silently change every later summary and prediction.
        view = np.asarray(values).view()
        view.flags.writeable = False
        return view

    def __iter__(self) -> Iterator[str]:
        return iter(self._draws)

    def keys(self) -> list[str]:
        """The names of the parameters."""
        return list(self._draws)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of chains, and of draws in each."""
        chains, draws = self[self._main[0]].shape[:2]
        return chains, draws

    @property
    def log_marginal_likelihood(self) -> float:
        """The log of the data's probability, averaged over the prior. Refused under an improper prior."""
        if isinstance(self._log_marginal_likelihood, str):
            raise ValueError(self._log_marginal_likelihood)
        if callable(self._log_marginal_likelihood):
            self._log_marginal_likelihood = float(self._log_marginal_likelihood())
        return float(self._log_marginal_likelihood)

    def scalars(self, names: str | Sequence[str] | None = None) -> dict[str, Array]:
        """One (chain, draw) array for each element of the named parameters, by default the main ones."""
        if names is None:
            names = self._main
        elif isinstance(names, str) or not isinstance(names, Iterable):
            names = [names]
        found = {}
        for name in names:
            values = self[name]
            if values.ndim == 2:
                found[name] = values
                continue
            values = values.reshape(*values.shape[:2], -1)
            for j, label in enumerate(self.labels.get(name, range(values.shape[2]))):
                # Two groups may share a label, and neither may hide the other.
                key = f"{name}[{label}]"
                found[f"{name}[{label} #{j}]" if key in found else key] = values[:, :, j]
        return found

    def to_frame(self, names: str | Sequence[str] | None = None) -> pd.DataFrame:
        """A table with one row per draw."""
        return pd.DataFrame({name: values.ravel() for name, values in self.scalars(names).items()})

    def interval(self, name: str, probability: float = 0.95, *, kind: str = "equal_tailed") -> Array:
        """A parameter's credible interval, as ``[low, high]``: with equal tails or, for ``"hdi"``, the shortest."""
        return interval(self[name], probability, kind=kind)

    def probability(self, name: str, *, above: float | None = None, below: float | None = None) -> Any:
        """The probability that a parameter is above one value, below another, or between the two.

        ``above=0`` asks for its sign. A vector gets one probability for each element.

        >>> import numpy as np
        >>> import bayescourse as bc
        >>> bc.Posterior({"x": np.array([[-1, 1, 2, 3]])}, independent=True).probability("x", above=0, below=2.5)
        0.5
        """
        values = self[name]
        if above is None and below is None:
            raise ValueError("Give above=, below= or both. For the probability of a positive value, write above=0.")
        low = -np.inf if above is None else number(above, "above")
        high = np.inf if below is None else number(below, "below")
        if low >= high:
            raise ValueError(
                f"above must be less than below, found {low:g} and {high:g}. For the probability outside a range, "
                "subtract that of the range from 1."
            )
        share = np.mean(((values > low) | (above is None)) & ((values < high) | (below is None)), axis=(0, 1))
        return share if share.ndim else float(share)

    def summary(
        self, names: str | Sequence[str] | None = None, probability: float = 0.95, *, kind: str = "equal_tailed"
    ) -> pd.DataFrame:
        """Mean, sd, median and credible interval of each parameter, and diagnostics for Markov chains.

        With ``kind="hdi"`` the interval is the shortest one, in the columns ``hdi_low`` and ``hdi_high``.
        """
        levels, scalars = sorted([*tails(probability), 0.5]), self.scalars(names)
        rows = np.stack(list(scalars.values())).reshape(len(scalars), -1)
        with np.errstate(all="ignore"):
            columns = {"mean": rows.mean(axis=1), "sd": rows.std(axis=1, ddof=min(1, rows.shape[1] - 1))}
            if kind == "equal_tailed":
                columns |= zip(map(percent, levels), np.quantile(rows, levels, axis=1), strict=True)
            else:
                low, high = interval(rows.T[None], probability, kind=kind)
                columns |= {"hdi_low": low, "50%": np.median(rows, axis=1), "hdi_high": high}
        for moment, lacking in self._without.items():
            columns[moment] = np.where([name in lacking for name in scalars], np.nan, columns[moment])
        table = pd.DataFrame(columns, index=list(scalars))
        if self.independent or self.shape[1] < diagnostics.FEWEST_DRAWS or not (checked := self._to_check(scalars)):
            return table
        return table.join(diagnostics.table(checked).drop(columns="mcse"))

    def plot(self, names: str | Sequence[str] | None = None, kind: str = "density") -> Any:
        """Draw ``"density"``, ``"interval"``, ``"trace"``, ``"autocorrelation"`` or ``"pair"`` plots.

        Returns the array of matplotlib axes. A regression's intervals have one axis for the intercept, one for the
        slopes, and others for the rest. Parameters that are asked for by name share one.
        """
        from bayescourse.plots.posterior import KINDS, intervals

        if isinstance(names, str) and names in KINDS and names not in self._draws:
            raise ValueError(f"There is no parameter {names!r}. For that kind of plot, write kind={names!r}.")
        if one_of(kind, KINDS, "kind") == "interval":
            return intervals(self.scalars(names), self._slopes, apart=names is None)
        return KINDS[kind](self.scalars(names))

    def to_arviz(self, *, pointwise: bool = True) -> Any:
        """The draws as the ``xarray.DataTree`` that ArviZ works with.

        A fitted model adds ``observed_data`` and, unless ``pointwise`` is false, each row's ``log_likelihood`` and
        ``posterior_predictive`` draws. What the fit refuses, or memory cannot hold, is left out with a warning,
        which is kept in ``.attrs["left_out"]``. ArviZ before 1.0 wants it passed through ``arviz.from_datatree``.
        """
        return data_tree(self, pointwise)

    def _display(self) -> tuple[str, pd.DataFrame, Sequence[str]]:
        chains, length = self.shape
        source = "independent draws" if self.independent else "draws by Markov chain Monte Carlo"
        others = ", ".join(repr(name) for name in self if name not in self._main)
        footer = f"{chains * length:,} {source}." + (f" Also available by name: {others}." if others else "")
        table = self.summary()
        if table[["mean", "sd"]].isna().any(axis=None):
            footer += " A dash marks a moment that this posterior does not have."
        return self.model, table, [*self.notes, footer]


explain_methods(Posterior)
