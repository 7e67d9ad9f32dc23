"""The data of a meta-analysis: estimates, standard errors and moderators."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayescourse.aliases import Array
from bayescourse.data.columns import as_frame
from bayescourse.data.validation import quoted
from bayescourse.design.factorisation import factorise
from bayescourse.design.matrix import Design, build_design
from bayescourse.special import log_normal

RESPONSE = "_effects"
RESERVED = ("mu", "tau", "theta", "I2", RESPONSE)


@dataclass(frozen=True, eq=False)
class Studies:
    """Estimates, their standard errors, their names and the design of any moderators."""

    y: Array
    s: Array
    labels: pd.Index
    design: Design | None = None

    @property
    def slopes(self) -> tuple[str, ...]:
        """The names of the moderators' coefficients."""
        return self.design.names if self.design else ()

    @cached_property
    def X(self) -> Array:
        """A column of ones for μ, and the moderators' columns less their means."""
        return self.columns(self.design.X) if self.design else np.ones((len(self.y), 1))

    def columns(self, coded: Array) -> Array:
        """The rows of ``X`` for studies with these coded moderators."""
        assert self.design is not None
        return self.design.with_intercept(coded - self.design.X.mean(axis=0))

    @property
    def spare(self) -> int:
        """Studies less coefficients: what is left to learn τ from."""
        return len(self.y) - 1 - len(self.slopes)

    @cached_property
    def typical_variance(self) -> float:
        """The sampling variance that I² compares τ² with. Without moderators it is Higgins and Thompson's."""
        leverage = (np.linalg.qr(self.X / self.s[:, None]).Q ** 2).sum(axis=1)
        return float(self.spare / np.sum((1 - leverage) / self.s**2))

    @cached_property
    def log_null(self) -> Array:
        """The log density of each estimate if its true effect is zero."""
        return log_normal(self.y, 0, self.s)

    def log_real(self, mu: Array, tau: Array) -> Array:
        """The log density of each estimate if its true effect is drawn from N(μ, τ²)."""
        return log_normal(self.y, mu, np.sqrt(tau**2 + self.s**2))


def moderator_table(moderators: Any, fitted: Design | None = None) -> pd.DataFrame:
    """A table, a dictionary of columns or one named column, as a table with no gaps in the columns that are used."""
    if isinstance(moderators, pd.Series) and fitted and set(fitted.coding.dtypes) <= set(moderators.index):
        moderators = moderators.to_dict()  # one row of a table
    if isinstance(moderators, pd.Series) and isinstance(moderators.name, str):
        moderators = moderators.to_frame()
    if not (isinstance(moderators, dict) or hasattr(moderators, "columns")):
        raise ValueError(
            f"moderators must be named columns, such as table[['dose', 'design']] or {{'dose': doses}}, found "
            f"{type(moderators).__name__}."
        )
    table = as_frame(moderators, "moderators")
    if fitted:
        if absent := [name for name in fitted.coding.dtypes if name not in table]:
            raise ValueError(f"moderators lacks {quoted(absent)}. Give a value for each of the fit's moderators.")
        table = table[list(fitted.coding.dtypes)]
    if table.columns.empty or table.columns.has_duplicates:
        raise ValueError(f"moderators needs one or more columns with different names, found {list(table.columns)}.")
    if gaps := list(table.columns[table.isna().any()]):
        raise ValueError(f"moderators has missing values in {quoted(gaps)}. Fill them in, or leave those studies out.")
    return table


def code_moderators(table: pd.DataFrame, y: Array) -> Design:
    """Code every column as a formula would, and refuse coefficients that the studies cannot tell apart."""
    if len(table) != len(y):
        raise ValueError(f"There are {len(y)} effects and {len(table)} rows of moderators. Give a row for each study.")
    if taken := [name for name in table.columns if name in RESERVED]:
        raise ValueError(f"The fit uses the name {taken[0]!r} itself. Rename that column of moderators.")
    try:
        design = build_design(f"{RESPONSE} ~ .", table.assign(**{RESPONSE: y}))
        if len(design.names) >= len(y):
            raise ValueError(
                f"The mean and the moderators need {len(design.names) + 1} coefficients, and there are only {len(y)} "
                "studies. Pass fewer columns as moderators, or merge categories."
            )
        factorise(design).require_full_rank(spare_rows=0)
    except ValueError as error:
        # The ways out that a regression offers are not all open here.
        message = re.sub(r"write C\(.*\) in the formula", "make it a pandas category", str(error))
        message = re.sub(r"pass missing='drop'.*", "leave those studies out.", message)
        raise ValueError(message.replace("the formula", "moderators")) from None
    return design
