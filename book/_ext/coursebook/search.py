"""Index the book with Pagefind. Each section, glossary term and library entry is a result of its own."""

import re
import subprocess
import sys
from collections.abc import Iterator
from html import escape, unescape
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urljoin, urlsplit

from docutils import nodes
from latex2mathml.converter import convert
from sphinx import addnodes
from sphinx.application import Sphinx

# (address, title, text, weight of the title). Pagefind's weights run from 1 to 10.
Record = tuple[str, str, str, float]
RECORDS: dict[str, list[Record]] = {}
UNREAD = (nodes.section, nodes.title, nodes.raw, nodes.math_block, nodes.literal_block, nodes.Invisible)
INDEXED_APART = (addnodes.desc, addnodes.glossary)


def words(node: nodes.Node) -> str:
    """The text that a snippet can show: no code and no TeX."""
    if isinstance(node, nodes.Text):
        return node.astext()
    if isinstance(node, nodes.math):
        return unescape(re.sub("<[^>]*>", "", convert(node.astext())))
    if "question-key" in node["classes"]:
        return ""
    text = "".join(words(child) for child in node.children if not isinstance(child, UNREAD + INDEXED_APART))
    return text if isinstance(node, nodes.Inline) else f"{text} "


def records(doctree: nodes.document, page: str) -> Iterator[Record]:
    sections = [section for section in doctree.findall(nodes.section) if section["ids"]]
    for section in sections:
        if section is sections[0]:
            yield page, words(section[0]), words(section), 7
        elif isinstance(section[0], nodes.title):
            yield f"{page}#{section['ids'][0]}", f"{words(section[0])} · {words(sections[0][0])}", words(section), 3
    for glossary in doctree.findall(addnodes.glossary):
        for term, definition in glossary.findall(nodes.definition_list_item):
            # A term's result leads to the section that teaches it, which its definition names last.
            *_, taught = definition.findall(nodes.reference)
            # Pagefind keeps one record for an address, so the query tells it from that section's own.
            address = urlsplit(urljoin(page, taught.get("refuri", "")))._replace(query=term["ids"][0].lower())
            # Sharing the weight among the words puts "Prior" before "Reference prior".
            yield address.geturl(), term.astext(), words(definition), 10 / len(term.astext().split()) ** 0.5
    for entry in doctree.findall(addnodes.desc):
        for name in entry[0]["ids"][:1]:
            title = re.sub(r"^bayescourse\.", "bc.", name)
            # A class's members all bear its name, and would crowd out the lesson of that name.
            weight = 5 if isinstance(entry.parent, addnodes.desc_content) else 10
            yield f"{page}#{name}", title, words(entry[-1].next_node(nodes.paragraph) or entry[-1]), weight


def collect(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    RECORDS[docname] = list(records(doctree, f"/{docname}.html"))


def write_index(app: Sphinx, error: Exception | None) -> None:
    """Each record is a file named for its address. Pagefind's Python interface would wait 0.1 s for each."""
    if error or not app.config.copy_scripts:
        return
    with TemporaryDirectory() as site:
        for address, title, text, weight in (record for page in RECORDS.values() for record in page):
            body = f'<h1 data-pagefind-weight="{weight}">{escape(title)}</h1><p>{escape(text)}</p>'
            path = Path(site + address)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f'<html lang="en"><body>{body}</body></html>', encoding="utf-8")
        options = ["--site", site, "--glob", "**/*.html*", "--output-path", str(Path(app.outdir, "pagefind"))]
        subprocess.run([sys.executable, "-m", "pagefind", "--quiet", *options], check=True)


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", collect)
    app.connect("build-finished", write_index)
