"""Find the names of columns in a formula, and stand plain aliases in for them.

The parsers that follow then never see a user's name, so none can be mistaken for a number, a function or a keyword.
"""

import keyword
import re
import unicodedata

import numpy as np

from bayescourse.data.validation import suggestion
from bayescourse.design.functions import CONSTANTS, CONTRASTS, FROM_R, FUNCTIONS, MODULES, TYPES

TEXT = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
WORD = r"[^\W\d][\w.]*"
ALIAS = re.compile(r"_(column|text)(\d+)_")
# What may follow a column's name and a dot without being a call, as in x.str[0].
ATTRIBUTES = {"str", "cat", "values"}


class Names:
    """The columns of a table, and the quoted texts that have been met in a formula."""

    def __init__(self, columns: tuple[str, ...]) -> None:
        self.columns = columns
        self.texts: list[str] = []
        self._positions = {name: position for position, name in enumerate(columns)}

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def alias(self, name: str) -> str:
        """The alias of a column. A letter with two codes in Unicode, such as µ, may be typed as either."""
        if name in self:
            return f"_column{self._positions[name]}_"
        typed = unicodedata.normalize("NFKC", name)
        alike = [column for column in self.columns if unicodedata.normalize("NFKC", column) == typed]
        if len(alike) != 1:
            raise ValueError(f"There is no column {name!r}. {suggestion(name, self.columns)}")
        return self.alias(alike[0])

    def column(self, alias: str) -> str | None:
        """The column that ``alias`` stands for, or None if it is anything else."""
        found = ALIAS.fullmatch(alias)
        return self.columns[int(found[2])] if found and found[1] == "column" else None

    def hide(self, formula: str) -> str:
        """Replace every column and every quoted text by its alias."""
        awkward = [name for name in self.columns if not name.isidentifier() and name in formula]
        awkward = sorted(filter(self._needs_no_backticks, awkward), key=len, reverse=True)
        pattern = (
            rf"(?<![\w.])Q\(\s*(?P<q>{TEXT})\s*\)|`(?P<ticked>[^`]*)`|(?P<text>{TEXT})|%in%"
            rf"|(?<![\w.])(?P<awkward>{'|'.join(map(re.escape, awkward)) or '(?!)'})(?![\w(]|\.(?!\w+[(.\[]))"
            rf"|(?<![\w.])(?:\w+::)?(?P<word>{WORD})(?P<call>\s*\()?"
        )
        return re.sub(pattern, self._replace, formula)

    def show(self, code: str) -> str:
        """Undo ``hide``, with backticks round the names that need them."""

        def restore(match: re.Match[str]) -> str:
            name = self.column(match[0])
            return self.texts[int(match[2])] if name is None else name if name.isidentifier() else f"`{name}`"

        return ALIAS.sub(restore, code)

    def _needs_no_backticks(self, name: str) -> bool:
        """Whether a name with spaces or punctuation, typed as it is, could be nothing else."""
        words = re.findall(WORD, name)
        if re.fullmatch(r"\w[\w. ]*", name):
            return bool(words)
        return not all(word in self or word in FUNCTIONS for word in words) or bool(words and set(name) & set("+-/"))

    def _replace(self, match: re.Match[str]) -> str:
        if match["text"]:
            if match["text"] not in self.texts:
                self.texts.append(match["text"])
            return f"_text{self.texts.index(match['text'])}_"
        if match["q"]:
            return self.alias(match["q"][1:-1])
        if match["ticked"] is not None:
            return self.alias(match["ticked"])
        if name := match["awkward"]:
            if set(name) & set("+-/") and all(word in self for word in re.findall(WORD, name)):
                raise ValueError(
                    f"{name} in the formula could be the column of that name, or be worked out from other columns. "
                    f"For the column, write `{name}` between backticks. Otherwise space it differently."
                )
            return self.alias(name)
        if match["call"]:
            return self._function(match["word"]) + "("
        return self._value(match["word"], match.string[match.end() :]) if match["word"] else match[0]

    def _function(self, word: str) -> str:
        owner, dot, method = word.partition(".")
        if word in FUNCTIONS or (dot and owner in MODULES) or word in ("and", "or", "not"):
            return word
        if word in FROM_R:
            raise ValueError(f"This formula cannot have {word}(). {FROM_R[word]}")
        if dot and owner in self:
            return f"{self.alias(owner)}.{method}"
        if word in self:
            raise ValueError(f"{word!r} is a column, not a function. To cross it with others, write {word} * (a + b).")
        way_out = f"Write np.{word}()." if word in dir(np) else suggestion(word, sorted(FUNCTIONS))
        raise ValueError(f"Formulas have no function {word}(). {way_out}")

    def _value(self, word: str, rest: str) -> str:
        if re.match(r"\s*=(?!=)", rest):  # the name of an argument
            return word
        if word in self:
            return self.alias(word)
        owner, dot, attribute = word.partition(".")
        if owner in self and attribute in ATTRIBUTES:
            return f"{self.alias(owner)}.{attribute}"
        if keyword.iskeyword(word) or word in (*CONTRASTS, *CONSTANTS, *TYPES) or (dot and owner in MODULES):
            return word
        if word in ("T", "F"):
            raise ValueError(f"There is no column {word!r}. For R's truth value, write {word == 'T'}.")
        # A misspelt name with spaces in it should be reported whole.
        following = re.match(r"(?: +[\w.]+)*", rest)
        return self.alias(word + (following[0] if following else ""))
