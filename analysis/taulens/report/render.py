"""Render executed notebooks as one HTML page that needs no network and runs no script."""

import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from nbformat import NotebookNode

from taulens.presentation import html

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    anchor: str


@dataclass(frozen=True)
class Headline:
    anchor: str
    topic: str
    sentences: list[str]
    urgent: bool
    leading: bool


@dataclass
class Outline:
    headings: list[Heading] = field(default_factory=list)
    headlines: list[Headline] = field(default_factory=list)


def render_report(
    notebooks: Sequence[NotebookNode], title: str, synthetic_subject: str, version: str
) -> str:
    """Render `index.html`. `synthetic_subject` names the generated runs, or is empty."""
    outline = Outline()
    sections = [
        "\n".join(_render_cell(cell, outline) for cell in notebook.cells) for notebook in notebooks
    ]
    return html.render_template(
        "report",
        title=title,
        synthetic=synthetic_subject,
        version=version,
        headings=[heading for heading in outline.headings if heading.level <= 3],
        headlines=sorted(outline.headlines, key=lambda headline: not headline.leading),
        sections=sections,
    )


def _render_cell(cell: NotebookNode, outline: Outline) -> str:
    if cell.cell_type == "markdown":
        return _render_markdown(cell.source, outline.headings)
    anchor = outline.headings[-1].anchor if outline.headings else ""
    outline.headlines += [
        Headline(anchor, *headline) for headline in _list_cell_metadata(cell, "headline")
    ]
    return "\n".join(map(_render_output, cell.get("outputs", ())))


def collect_output_metadata(notebooks: Sequence[NotebookNode], key: str) -> list[Any]:
    """Concatenate the lists that `Page` stored under `key` in the outputs' metadata."""
    cells = (cell for notebook in notebooks for cell in notebook.cells)
    return [item for cell in cells for items in _list_cell_metadata(cell, key) for item in items]


def _list_cell_metadata(cell: NotebookNode, key: str) -> list[Any]:
    entries = (output.get("metadata", {}).get("taulens", {}) for output in cell.get("outputs", ()))
    return [metadata[key] for metadata in entries if key in metadata]


def _render_markdown(source: str, headings: list[Heading]) -> str:
    """Render `source` with its headings demoted by one level, and append those to `headings`."""
    tokens = _MARKDOWN.parse(source)
    for index, token in enumerate(tokens):
        if token.type.startswith("heading"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
        if token.type == "heading_open":
            text = "".join(part.content for part in tokens[index + 1].children or ())
            anchor = "-".join(re.findall(r"\w+", text.lower()))
            while anchor in (heading.anchor for heading in headings):
                anchor += "-"
            token.attrSet("id", anchor)
            headings.append(Heading(int(token.tag[1]), text, anchor))
    return str(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def _render_output(output: NotebookNode) -> str:
    if output.output_type == "error":
        return html.render_template("unsupported", reason=output.evalue)
    data = output.get("data", {})
    if "text/html" in data:
        return str(data["text/html"])
    if "text/markdown" in data:
        return str(_MARKDOWN.render(data["text/markdown"]))
    for mime_type in ("image/svg+xml", "image/png", "image/jpeg"):
        if image := data.get(mime_type):
            encoded = b64encode(image.encode()).decode() if "svg" in mime_type else image
            return f'<p><img src="data:{mime_type};base64,{escape(encoded)}" alt="Figure"></p>'
    text = data.get("text/plain") or (output.get("name") == "stdout" and output.text)
    return f"<pre>{escape(text)}</pre>" if text else ""
