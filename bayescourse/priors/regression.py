"""Priors for the coefficients and the residual scale of a regression."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from bayescourse.aliases import Array
from bayescourse.data.validation import as_numbers, as_positive, positive, quoted, suggestion
from bayescourse.design.matrix import Coding, Design
from bayescourse.priors.intercept import intercept_columns
from bayescourse.priors.scale import FlatInLog, InverseGamma, ScalePrior, require_sd_prior


@dataclass(frozen=True, eq=False)
class Normal:
    """A normal prior for coefficients, in the data's units. Give either ``sd`` or ``covariance``.

    ``on`` says which coefficients it is for: ``"slopes"`` for all but the intercept, the name of a coefficient
    or a term, or a list of names. The others keep the model's default. ``mean`` and ``sd`` may each be one
    number, a list in the coefficients' order, or a dictionary by name.

    Without ``on``, the prior is for the names in a dictionary ``sd``, or else for every coefficient, the intercept
    first. The intercept is the fit where every predictor is 0, so a prior that holds it in can bend the slopes. A
    fit then gives a ``PriorWarning``, or refuses if the bend is large and one number was given for all.

    >>> import bayescourse as bc
    >>> sceptical = bc.priors.Normal(0, sd=0.5, on="slopes")
    >>> age_alone = bc.priors.Normal(0, sd=0.05, on="age")
    >>> each = bc.priors.Normal(mean={"Intercept": 20, "Food": 1}, sd={"Intercept": 30, "Food": 2})
    """

    mean: Any
    sd: Any = None
    covariance: Any = None
    on: str | Sequence[str] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if (self.sd is None) == (self.covariance is None):
            raise ValueError("Give a normal prior either sd or covariance, and not both.")
        if isinstance(self.on, set | frozenset) or not (self.on is None or np.iterable(self.on)):
            raise ValueError(f"on must be 'slopes', the name of a coefficient or a list of names, found {self.on!r}.")
        if not isinstance(self.on, str | None):
            object.__setattr__(self, "on", list(self.on))

    @property
    def identity(self) -> tuple[Any, ...]:
        """What tells this prior from others when a seed is chosen, pandas' labels included."""
        parts = self.mean, self.sd, self.covariance
        return self.on, *(each.to_dict() if isinstance(each, pd.Series | pd.DataFrame) else each for each in parts)

    @property
    def coefficients(self) -> "Normal":
        """Every prior for a regression has this: its normal part, if any."""
        return self

    def with_coefficients(self, coefficients: "Normal") -> "Normal":
        """The same prior, with another normal part."""
        return coefficients

    def with_sigma(self, design: Design) -> "Independent":
        """The prior for normal or t errors, with the default for sigma if none was stated."""
        return Independent(self, FlatInLog(float(design.y.std()) or 1.0))

    @property
    def is_blanket(self) -> bool:
        """Whether one mean and one sd cover every coefficient, so that the intercept was never singled out."""
        is_single = [np.ndim(each) == 0 and not isinstance(each, Mapping) for each in (self.mean, self.sd)]
        return self.on is None and self.covariance is None and all(is_single)

    def place(self, design: Design) -> "PlacedNormal":
        """Find the coefficients of ``design`` that this prior is for."""
        columns = self._columns(design)
        if not columns:
            return PlacedNormal([], np.empty(0), np.empty((0, 0)))
        return PlacedNormal(columns, *self.resolve([design.coefficient_names[j] for j in columns]))

    def _columns(self, design: Design) -> list[int]:
        names, first = design.coefficient_names, int(design.has_intercept)
        known = {name: [first + j for j in term.columns] for name, term in design.terms.items()}
        known |= {name: [j] for j, name in enumerate(names)}
        if self.on is None and not isinstance(self.sd, Mapping):
            return list(range(len(names)))
        if isinstance(self.on, str) and self.on == "slopes":
            if "slopes" in known:
                raise ValueError("on='slopes' is ambiguous, as a predictor has that name. Give on a list of names.")
            intercepts = intercept_columns(design)
            return [j for j in range(len(names)) if j not in intercepts]
        wanted = [self.on] if isinstance(self.on, str) else list(self.sd if self.on is None else self.on)
        for name in wanted:
            if name not in known:
                raise ValueError(
                    f"The prior names {name!r}, but the model's coefficients are {quoted(names)}. "
                    f"{suggestion(name, [*known, 'slopes'])}"
                )
        return list(dict.fromkeys(j for name in wanted for j in known[name]))

    def resolve(self, names: Sequence[str]) -> tuple[Array, Array]:
        """Return the mean, and a matrix ``L`` with ``L @ L.T`` the covariance, in the order of ``names``."""
        mean = _per_coefficient(self.mean, names, "The prior mean")
        if self.sd is not None:
            return mean, np.diag(as_positive(_per_coefficient(self.sd, names, "The prior sd"), "The prior sd"))
        covariance = self.covariance
        if isinstance(covariance, pd.DataFrame):
            _require_same_names(list(covariance.columns), names, "The prior covariance")
            covariance = covariance.set_axis(covariance.columns).loc[list(names), list(names)]
        covariance = np.atleast_2d(as_numbers(covariance, "The prior covariance"))
        if covariance.shape != (len(names), len(names)):
            raise ValueError(
                f"The prior covariance has shape {covariance.shape}, and needs a row and a column for each "
                f"of {quoted(names)}."
            )
        sd = np.sqrt(as_positive(np.diag(covariance), "Each prior variance"))
        correlation = covariance / np.outer(sd, sd)
        if not np.allclose(correlation, correlation.T, atol=1e-6) or np.linalg.eigvalsh(correlation)[0] < 1e-14:
            raise ValueError(
                "The prior covariance must be symmetric and positive definite. If a predictor lies far from "
                "zero compared with its spread, subtract a constant from it."
            )
        return mean, sd[:, None] * np.linalg.cholesky(correlation)


@dataclass(frozen=True, eq=False)
class PlacedNormal:
    """A normal prior for the coefficients at ``columns``, with covariance ``root @ root.T``."""

    columns: list[int]
    mean: Array
    root: Array

    def as_rows(self, width: int) -> Array:
        """A matrix [A, c] that makes A beta - c standard normal, where beta holds all ``width`` coefficients."""
        rows = np.column_stack([np.eye(width)[self.columns], self.mean])
        return linalg.solve_triangular(self.root, rows, lower=True) if self.columns else rows

    def part(self, kept: Array, design: Design) -> Normal:
        """The marginal prior of the coefficients where ``kept`` is true."""
        names = [design.coefficient_names[j] for j in np.compress(kept, self.columns)]
        return Normal(self.mean[kept], covariance=self.root[kept] @ self.root[kept].T, on=names)


def _require_same_names(given: Sequence[str], names: Sequence[str], what: str) -> None:
    if set(given) != set(names):
        raise ValueError(f"{what} is for {quoted(given)}, but the model's coefficients are {quoted(names)}.")


def _per_coefficient(values: Any, names: Sequence[str], what: str) -> Array:
    if isinstance(values, Mapping | pd.Series):
        _require_same_names(list(values.keys()), names, what)
        values = [values[name] for name in names]
    array = as_numbers(values, what)
    if array.shape not in ((), (len(names),)):
        raise ValueError(f"{what} has {array.size} values. Give one, or one for each of {quoted(names)}.")
    return np.broadcast_to(array, len(names))


@dataclass(frozen=True)
class Independent:
    """Independent priors for the coefficients and for sigma.

    >>> import bayescourse as bc
    >>> from bayescourse.priors import Uniform
    >>> customary_in_jags = bc.priors.Independent(bc.priors.Normal(0, sd=1000**0.5), Uniform(0, 100))
    """

    coefficients: Normal
    sigma: ScalePrior
    coding: Coding | None = field(default=None, repr=False, compare=False)
    """How the fit that this prior came from coded its predictors."""

    def __post_init__(self) -> None:
        if not isinstance(self.coefficients, Normal):
            raise ValueError(
                "Independent takes a Normal for the coefficients, then a prior for sigma; found "
                f"{type(self.coefficients).__name__} and {type(self.sigma).__name__}."
            )
        require_sd_prior(self.sigma, "sigma")

    def with_coefficients(self, coefficients: Normal) -> "Independent":
        """The same prior, with another normal part."""
        return replace(self, coefficients=coefficients)

    def with_sigma(self, design: Design) -> "Independent":
        """This prior, once it is seen to suit the design."""
        self.coefficients.place(design)  # a wrong name is the plainer complaint, so it comes first
        if self.coding is not None and not self.coding.matches(design.coding):
            raise ValueError(
                "The earlier fit coded its predictors differently (other levels, or a transform such as center() "
                "that depends on the rows), so its coefficients mean something else. Give both tables the same "
                "levels, and transform with fixed numbers, as in I(x - 20)."
            )
        return self

    def flat_names(self, design: Design) -> list[str]:
        """The coefficients that this prior leaves to the model's default."""
        stated = self.coefficients.place(design).columns
        return [name for j, name in enumerate(design.coefficient_names) if j not in stated]

    def is_proper(self, design: Design) -> bool:
        """Whether nothing is left to a flat default."""
        return self.sigma.is_proper and not self.flat_names(design)

    def lacking_moment(self, design: Design, order: int) -> list[str]:
        """The parameters whose posterior, with normal or t errors, has no finite moment of this order."""
        flat = self.flat_names(design)
        return [*flat, "sigma"] if not self.sigma.is_proper and len(design.y) - len(flat) <= order else []


@dataclass(frozen=True)
class JZS:
    """The Jeffreys-Zellner-Siow prior, which does not depend on units. Lesson: model-selection.

    With centred predictors, slopes ~ N(0, n g sigma² inverse(X'X)), g ~ InverseGamma(1/2, scale²/2), and
    the intercept and sigma² have density 1/sigma².
    """

    scale: float = 2**0.5 / 4
    coefficients = None

    def __post_init__(self) -> None:
        positive(self.scale, "scale")

    def with_coefficients(self, coefficients: Normal) -> Normal:
        """A normal prior takes this one's place."""
        return coefficients


def from_fit(fit: Any) -> Independent:
    """Summarise an earlier ``linear_regression`` as a prior for new rows. Lesson: informative-priors.

    The coefficients get a normal with their posterior mean and covariance, and sigma² an inverse gamma
    with the posterior mean and variance of 1/sigma². Both are exact after the default prior, and are
    estimated from the draws otherwise. Fit the new model to other rows, or the data count twice.
    """
    if not hasattr(fit, "moments"):
        raise ValueError(f"from_fit takes the result of linear_regression, found {type(fit).__name__}.")
    mean, covariance, precision_mean, precision_variance = fit.moments()
    names = list(fit.design.coefficient_names)
    coefficients = Normal(pd.Series(mean, names), covariance=pd.DataFrame(covariance, names, names))
    rate = float(precision_mean / precision_variance)
    return Independent(coefficients, InverseGamma(float(precision_mean) * rate, rate), fit.design.coding)
