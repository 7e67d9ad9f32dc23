"""Write tables into docs/performance.md between marker comments, and leave the rest of the page alone."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"


def figure(value: float, digits: int = 2) -> str:
    """A number to a few significant figures, with no exponent."""
    return f"{float(f'{value:.{digits}g}'):,.10g}"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def row(cells: Sequence[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(map(row, [header, ["---"] * len(header), *rows]))


def write(section: str, text: str) -> None:
    """Replace what lies between ``<!-- section -->`` and ``<!-- end section -->``."""
    pattern = re.compile(f"(<!-- {section} -->\n).*?(<!-- end {section} -->)", re.DOTALL)
    page, found = pattern.subn(lambda match: f"{match[1]}\n{text}\n\n{match[2]}", PAGE.read_text(encoding="utf-8"))
    if found != 1:
        raise SystemExit(f"{PAGE} must have one pair of markers for {section!r}, and has {found}.")
    PAGE.write_text(page, encoding="utf-8")
