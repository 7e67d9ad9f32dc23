"""What every Bayes factor test returns."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from bayescourse.aliases import Seed
from bayescourse.data.seeds import as_generator
from bayescourse.data.validation import as_numbers, as_positive, as_vector, require, whole_number
from bayescourse.results.display import MOST_ROWS, Tabulated
from bayescourse.results.noted_table import with_notes
from bayescourse.results.posterior import DEFAULT_DRAWS, Posterior

# Jeffreys' grades of evidence, in the words that psychologists use for them.
GRADES = {100: "extreme", 30: "very strong", 10: "strong", 3: "moderate", 1: "weak"}


@dataclass(frozen=True)
class Sensitivity:
    """How a Bayes factor depends on the width of its prior.

    ``log_bf10`` takes a vector of widths and returns a log Bayes factor for each. The plot runs from
    ``value / reach``, but no less than ``smallest``, to ``value * reach``.
    """

    name: str
    value: ArrayLike
    log_bf10: Callable[[np.ndarray], ArrayLike]
    smallest: float = 0.0
    reach: float = 30.0


@dataclass(eq=False, repr=False)
class BayesFactor(Tabulated):
    """The evidence for a hypothesis H1 against a null hypothesis H0.

    BF10 is p(data | H1) / p(data | H0). A test that was given single numbers holds floats, and one
    that was given arrays holds arrays. Lesson: ``bayes-factors``.

    Attributes
    ----------
    log_bf10
        The natural logarithm of BF10, which stays finite when BF10 is too large for a float.
    test, null, alternative, prior
        In words: the test's name, H0, H1, and the prior under H1.
    statistics
        What the test saw of the data, such as ``{"t": 2.1, "df": 19}``.
    notes
        Cautions about this result, as sentences. They go with its display, report, tables, plot and posterior.
    error
        The standard error of ``log_bf10`` where it was integrated on Sobol points, as for ``anova`` and for tables
        with more than two rows and columns, or simulated, as for the rank tests. The other tests are exact to about
        six decimals, and give 0.

    Examples
    --------
    >>> import bayescourse as bc
    >>> result = bc.bayes_factor.binomial(17, 24)
    >>> round(result.bf10, 2), round(result.p_value, 3)
    (1.94, 0.064)
    """

    log_bf10: Any
    test: str
    null: str
    alternative: str
    prior: str
    statistics: Mapping[str, Any] = field(default_factory=dict)
    # These three run only on request, so that a simulation pays for the Bayes factor alone. None may be a
    # closure, or the simulation's workers could not pickle the result. A p-value that is at hand goes in as it is.
    classical_p: Callable[[], ArrayLike] | ArrayLike = math.nan
    sensitivity: Sensitivity | None = None
    sampler: Callable[[int, np.random.Generator], Posterior] | None = None
    notes: Sequence[str] = ()
    error: Any = 0.0
    # For the posterior's seed, where different data can have the same statistics, as a table and its mirror image do.
    data: Any = None

    def __post_init__(self) -> None:
        self.log_bf10 = plain(self.log_bf10)
        self.statistics = {name: plain(value) for name, value in self.statistics.items()}
        self.notes = tuple(self.notes)

    @property
    def bf10(self) -> Any:
        """How many times better H1 predicted the data than H0; ``inf`` past 1e308."""
        with np.errstate(over="ignore"):
            return plain(np.exp(self.log_bf10))

    @property
    def bf01(self) -> Any:
        """How many times better H0 predicted the data than H1."""
        with np.errstate(over="ignore"):
            return plain(np.exp(-self.log_bf10))

    @cached_property
    def p_value(self) -> Any:
        """The p-value of the matching classical test, or NaN if there is none."""
        p = self.classical_p() if callable(self.classical_p) else self.classical_p
        return plain(np.broadcast_to(p, np.shape(self.log_bf10)).copy())

    def posterior_probability(self, prior: ArrayLike = 0.5) -> Any:
        """Return P(H1 | data), if H1 had probability ``prior`` and H0 had the rest."""
        before = as_numbers(prior, "prior")
        require((before >= 0) & (before <= 1), before, "prior", "be a probability, from 0 to 1")
        return plain(expit(self.log_bf10 + logit(before)))

    def posterior(self, draws: int = DEFAULT_DRAWS, rng: Seed = None) -> Posterior:
        """Return draws of the effect size, supposing that H1 is true."""
        self._require_one("posterior")
        if self.sampler is None:
            raise ValueError(f"This {self.test} has no posterior to draw from: fit the model.")
        found = [self.statistics, round(self.log_bf10, 6), self.data]
        generator = as_generator(rng, self.test, self.alternative, self.prior, *found)
        posterior = self.sampler(whole_number(draws, "draws"), generator)
        posterior.notes += [note for note in self.notes if note not in posterior.notes]
        return posterior

    def plot(self, widths: ArrayLike | None = None, ax: Any = None) -> Any:
        """Plot the Bayes factor against the width of the prior, marking the one that was used."""
        from bayescourse.plots.sensitivity import plot_sensitivity

        self._require_one("plot")
        if self.sensitivity is None:
            raise ValueError(f"The prior of this {self.test} has no width to vary.")
        name, value = self.sensitivity.name, plain(self.sensitivity.value)
        if widths is None:
            reach = self.sensitivity.reach
            widths = np.geomspace(max(value / reach, self.sensitivity.smallest), value * reach, 101)
        widths = np.sort(as_positive(as_vector(widths, "widths"), "widths"))
        curve = np.asarray(self.sensitivity.log_bf10(widths))
        return plot_sensitivity(widths, curve, (value, self.log_bf10), name, self.notes, ax)

    def report(self) -> str:
        """Return a sentence for a paper, with the direction of the evidence and the prior, and then any cautions."""
        self._require_one("report")
        label, winner, loser = ("BF10", self.alternative, self.null)
        if self.log_bf10 < 0:
            label, winner, loser = ("BF01", self.null, self.alternative)
        numbers = [f"{label} = {format_exp(abs(self.log_bf10))}", *self._classical()]
        sentence = (
            f"The Bayesian {self.test} gave {self._grade()} evidence for the hypothesis that {winner} over "
            f"the hypothesis that {loser} ({', '.join(numbers)}), with {self.prior}."
        )
        return " ".join([sentence, *self.notes])

    def summary(self) -> pd.DataFrame:
        """Return a table with one row for each Bayes factor."""
        columns = {**self.statistics, "log_bf10": self.log_bf10, "bf10": self.bf10, "p_value": self.p_value}
        shape = np.shape(self.log_bf10)
        table = pd.DataFrame({name: np.broadcast_to(value, shape).ravel() for name, value in columns.items()})
        return with_notes(table, self.notes)

    def _display(self) -> tuple[str, pd.DataFrame, Sequence[str]]:
        table = self.summary().drop(columns=["log_bf10", "bf10"]).rename(columns={"p_value": "p"})
        if len(table) > 2 * MOST_ROWS:
            table = pd.concat([table.head(MOST_ROWS), table.tail(MOST_ROWS)])  # the middle is never shown
        logs = np.ravel(self.log_bf10)[table.index]
        table["BF10"], table["BF01"] = [format_exp(x) for x in logs], [format_exp(-x) for x in logs]
        notes = [f"H0: {self.null}.", f"H1: {self.alternative}, with {self.prior}."]
        if np.ndim(self.log_bf10) == 0:
            table.index = pd.Index([""])
            notes.append(f"This is {self._grade()} evidence for {'H0' if self.log_bf10 < 0 else 'H1'}.")
        return f"Bayesian {self.test}", table, [*notes, *self.notes]

    def _grade(self) -> str:
        return next(word for bound, word in GRADES.items() if abs(self.log_bf10) >= math.log(bound))

    def _classical(self) -> list[str]:
        parts = [f"{name} = {describe(value)}" for name, value in self.statistics.items()]
        if not math.isnan(p := self.p_value):
            parts.append("p < 0.001" if p < 0.001 else "p > 0.999" if p > 0.999 else f"p = {p:.3f}")
        return parts

    def _require_one(self, method: str) -> None:
        if np.ndim(self.log_bf10):
            raise ValueError(
                f"{method}() needs a single Bayes factor, but this result holds {np.size(self.log_bf10)}. "
                "Run the test on one case, or use summary()."
            )


def plain(value: ArrayLike) -> Any:
    """Return a float for a single number and an array for anything else."""
    array = np.asarray(value, dtype=float)
    return array if array.ndim else float(array)


def describe(value: ArrayLike, digits: int = 3) -> str:
    """Write a number for a sentence, or the range of an array."""
    array = np.asarray(value, dtype=float)
    if array.ndim:
        ends = [describe(array.min(), digits), describe(array.max(), digits)] if array.size else ["none"]
        return " to ".join(dict.fromkeys(ends))
    number = float(array)
    if 10**digits <= abs(number) < 1e15:
        return f"{number:.0f}"
    # A correlation of 0.9996 must not read as 1.
    return f"{number:.12g}" if 0.999 < abs(number) < 1 else f"{number:.{digits + (abs(number) >= 10)}g}"


def error_notes(error: float) -> list[str]:
    """A caution, if the error of integrating a log Bayes factor is large enough to show."""
    return [f"The numerical error of BF10 is about {error:.1%}."] if error > 1e-3 else []


def format_exp(log_value: float) -> str:
    """Write exp(log_value) to three figures, even if no float can hold it."""
    if abs(log_value) < math.log(1e4):
        value = math.exp(log_value)
        return f"{value:.3g}" if value < 1 else describe(value)
    power, fraction = divmod(log_value / math.log(10), 1)
    digits, carry = f"{10**fraction:.2e}".split("e")
    return f"{digits}e{int(power) + int(carry):+d}"
