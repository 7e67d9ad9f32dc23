"""Parse a formula into a response and terms, refusing whatever reads as arithmetic and would mean something else."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

from bayescourse.design.factors import Factor, parse_factor
from bayescourse.design.names import Names

MOST_PRODUCTS = 200_000
WAY_OUT = (
    "Check the brackets, join terms with +, put arithmetic inside I(), and put names that hold punctuation between "
    "backticks, as in `time (s)`."
)
R_OPERATORS = {
    r"!(?!=)": "For R's !x, write ~x, and for !x > 1, write ~(x > 1).",
    r"%%": "For R's x %% 2, write x % 2.",
    r"%in%": "For R's x %in% c(1, 2), write x.isin([1, 2]).",
}
Product = tuple[Factor, ...]


@dataclass(frozen=True)
class Formula:
    """A response, and terms that are each a product of factors, the simplest first."""

    response: Factor
    terms: tuple[Product, ...]
    has_intercept: bool
    nestings: tuple[tuple[str, Product], ...] = ()
    """Each part of the formula that has a ``/``, and its factors."""
    nests: frozenset[Factor] = frozenset()
    """The factors that others are nested in."""

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """The factors of all terms, each once."""
        return tuple(dict.fromkeys(factor for term in self.terms for factor in term))

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        """The columns that the terms read."""
        return tuple(dict.fromkeys(name for factor in self.factors for name in factor.columns))

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that either side reads."""
        return tuple(dict.fromkeys((*self.response.columns, *self.predictors)))

    @property
    def as_labels(self) -> set[str]:
        """The columns that the formula treats as labels, as ``C()`` does."""
        return {name for factor in (self.response, *self.factors) for name in factor.as_labels}


@lru_cache(maxsize=256)
def parse_formula(formula: str, available: tuple[str, ...], apart: tuple[str, ...] = ()) -> Formula:
    """Parse ``formula`` for a table with these columns. A dot stands for every other column but those in ``apart``.

    The cache makes a simulation's thousandth fit cheap.
    """
    from formulaic.errors import FormulaicError

    names = Names(available)
    hidden = names.hide(formula).replace("^", "**")
    outside = outside_brackets(hidden)
    if outside.count("~") != 1 or not all(part.strip() for part in outside.split("~")):
        raise ValueError(f"A formula reads 'response ~ predictors', such as 'y ~ x' or 'y ~ 1'; found {formula!r}.")
    left, right = hidden[: outside.index("~")].strip(), hidden[outside.index("~") + 1 :].strip()
    try:
        response = _parse_response(left, names)
        reader = _TermReader(names, left_out={*response.columns, *apart}, has_backticks="`" in formula)
        terms, has_intercept = reader.read(right)
    except (FormulaicError, SyntaxError) as error:
        problem = names.show(error.msg if isinstance(error, SyntaxError) else str(error).splitlines()[0])
        way_out = next((hint for sign, hint in R_OPERATORS.items() if re.search(sign, hidden)), WAY_OUT)
        raise ValueError(f"Cannot read the formula {formula!r}: {problem.rstrip('.?')}. {way_out}") from error
    if (response,) in terms:
        raise ValueError(f"{formula!r} has its response among the predictors. Remove it from the right.")
    return Formula(response, terms, has_intercept, tuple(reader.nestings), frozenset(reader.nests))


def _parse_response(hidden: str, names: Names) -> Factor:
    """The left side is arithmetic, as in R: ``post - pre`` is a difference."""
    if hidden[0].isdigit() and hidden in names:
        hidden = names.alias(hidden)
    outside = outside_brackets(hidden)
    if re.search(r"[+,:]", outside) or (outside.count("|") == 1 and not re.search(r"[=<>]", outside)):
        text = names.show(hidden)
        raise ValueError(
            f"A formula must have one response, found {text}. Fit each by itself, or for a sum write "
            f"I({text if '+' in outside else 'a + b'})."
        )
    return parse_factor(hidden.removeprefix("{").removesuffix("}") if hidden[0] == "{" else hidden, names)


def outside_brackets(text: str) -> str:
    inner = r"\([^()]*\)|\{[^{}]*\}"
    while re.search(inner, text):
        text = re.sub(inner, lambda match: "@" * len(match[0]), text)
    return text


@cache
def _parser() -> Any:
    from formulaic.parser import DefaultFormulaParser

    return DefaultFormulaParser(include_intercept=False, feature_flags=DefaultFormulaParser.FeatureFlags.NONE)


class _TermReader:
    """Walks formulaic's tree of the right side. Its operators make the terms, and each is checked before it acts.

    A node is either a token, which has no ``args``, or an operator with its ``args``.
    """

    def __init__(self, names: Names, left_out: set[str], has_backticks: bool) -> None:
        self.names, self.left_out, self.has_backticks = names, left_out, has_backticks
        self.has_intercept, self.has_dot = True, False
        self.nestings: list[tuple[str, Product]] = []
        self.nests: set[Factor] = set()
        self._factor = cache(lambda hidden: parse_factor(hidden, names))

    def read(self, hidden: str) -> tuple[tuple[Product, ...], bool]:
        self._require_plain_syntax(hidden)
        terms = sorted(self._sum(_parser().get_ast(hidden), is_outermost=True), key=lambda term: len(term.factors))
        return tuple(map(self._factors_of, terms)), self.has_intercept

    def _factors_of(self, term: Any) -> Product:
        return tuple(self._factor(each.expr) for each in term.factors)

    def _require_plain_syntax(self, hidden: str) -> None:
        outside_calls = [token.token for token in _tokens(hidden) if token.kind.value != "python"]
        if "|" in "".join(outside_calls):
            raise ValueError(
                "The formula has a '|'. A group term is added as in x + (1 | g), and needs multilevel or glm."
            )
        for number in "01":
            if number in outside_calls and number in self.names and hidden != "1" and not self.has_backticks:
                raise ValueError(
                    f"{number} in the formula could be the column of that name, or speak of the intercept. For the "
                    f"column, write `{number}` between backticks. Otherwise rename it."
                )

    def _sum(self, node: Any, is_outermost: bool = False) -> dict[Any, None]:
        """The terms of a run of pluses and minuses, in order."""
        terms: dict[Any, None] = {}
        for sign, part in _summands(node):
            if is_outermost and _token(part) == "1":
                self.has_intercept = sign == "+"
            elif _token(part)[:1].isdigit() or (sign == "-" and not terms):
                raise self._arithmetic(node, "a sum lists terms and a minus removes one")
            elif sign == "+":
                terms |= dict.fromkeys(self._terms(part))
            else:
                self._remove(self._terms(part), terms, node)
        return terms

    def _remove(self, unwanted: list[Any], terms: dict[Any, None], node: Any) -> None:
        for term in unwanted:
            if term not in terms and not (self.has_dot and self.names.column(str(term)) in self.left_out):
                missing = ":".join(factor.label for factor in self._factors_of(term))
                raise self._arithmetic(node, f"a minus removes a term, and {missing} is not among those before it")
            terms.pop(term, None)

    def _terms(self, node: Any) -> list[Any]:
        if _token(node):
            return list(node.to_terms())
        symbol = node.operator.symbol
        if symbol in "+-":
            return list(self._sum(node))
        if symbol == ".":
            self.has_dot = True
            others = [self.names.alias(name) for name in self.names.columns if name not in self.left_out]
            return [term for token in _tokens(" ".join(others)) for term in token.to_terms()]
        return self._power(node) if symbol == "**" else self._product(node)

    def _product(self, node: Any) -> list[Any]:
        from formulaic.parser.types import OrderedSet

        tokens = [_token(part) for part in _multiplicands(node) if _token(part)]
        if any(token[0].isdigit() or tokens.count(token) > 1 for token in tokens):
            raise self._arithmetic(node, f"{node.operator.symbol} crosses different columns")
        left, right = (self._terms(part) for part in node.args)
        _require_few(len(left) * len(right))
        for term in {"/": left, "in": right}.get(node.operator.symbol, []):
            self.nests.update(self._factors_of(term))
        if node.operator.symbol == "/":
            parts = tuple(factor for term in (*left, *right) for factor in self._factors_of(term))
            self.nestings.append((self._spell(node), parts))
        terms = list(node.operator.to_terms(OrderedSet(left), OrderedSet(right))) if left else []
        # formulaic reads x %in% g as g / x. R leaves out g itself.
        return [term for term in terms if term not in right] if node.operator.symbol == "in" else terms

    def _power(self, node: Any) -> list[Any]:
        base, exponent = self._terms(node.args[0]), _token(node.args[1])
        if len(base) < 2 or not exponent.isdigit():
            raise self._arithmetic(node, "a power crosses terms")
        terms = base
        for _ in range(min(int(exponent), len(base)) - 1):
            _require_few(len(terms) * len(base))
            terms = list(dict.fromkeys(term * other for term in terms for other in base))
        return terms

    def _arithmetic(self, node: Any, meaning: str) -> ValueError:
        text = self._spell(node)
        for number in re.findall(r"(?<![\w.`])\d[\d.]*", text):
            if number in self.names:
                return ValueError(f"In a formula, {number} is a number. For the column, write `{number}` in backticks.")
        return ValueError(f"In a formula, {meaning}. For arithmetic, put it inside I(), as in I({text}).")

    def _spell(self, node: Any, is_inner: bool = False) -> str:
        if _token(node):
            return self.names.show(_token(node))
        symbol = node.operator.symbol
        if symbol == ".":
            return symbol
        if symbol in "+-":
            text = " ".join(f"{sign} {self._spell(part, True)}" for sign, part in _summands(node)).removeprefix("+ ")
            return f"({text})" if is_inner else text
        return {"**": "**", ":": " * "}.get(symbol, f" {symbol} ").join(self._spell(part, True) for part in node.args)


def _tokens(hidden: str) -> Iterator[Any]:
    from formulaic.parser.algos import tokenize

    return iter(tokenize(hidden))


def _token(node: Any) -> str:
    """The text of a token, and no text for an operator."""
    return "" if hasattr(node, "args") else node.token


def _summands(node: Any) -> list[tuple[str, Any]]:
    """Each part of a run of pluses and minuses, with its sign. A loop, because the run may be thousands long."""
    parts = []
    while node is not None and not _token(node) and node.operator.symbol in "+-":
        parts.append((node.operator.symbol, node.args[-1]))
        node = node.args[0] if len(node.args) == 2 else None
    return ([] if node is None else [("+", node)]) + parts[::-1]


def _multiplicands(node: Any) -> list[Any]:
    if _token(node) or node.operator.symbol not in ("*", ":", "/", "in"):
        return [node]
    return [part for operand in node.args for part in _multiplicands(operand)]


def _require_few(products: int) -> None:
    if products > MOST_PRODUCTS:
        raise ValueError(f"The formula multiplies out to more than {MOST_PRODUCTS:,} terms. Use fewer interactions.")
