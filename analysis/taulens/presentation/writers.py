"""Serialize tables as JSON, CSV, Markdown and LaTeX, escaping the text from runs."""

import re
import unicodedata

import msgspec
import polars as pl

from taulens.core.formatting import escape_control_characters
from taulens.presentation.text_table import TextTable

_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "τ": r"\ensuremath{\tau}",
        "−": r"\ensuremath{-}",
        "→": r"$\rightarrow$",
    }
)
_UNSUPPORTED_BY_PDFLATEX = re.compile(
    r"[^\x00-\xaa\xac-\xba\xbc-\xcf\xd1-\xdd\xdf-\xef\xf1-\xfd\xff-\u0103\u0106-\u010f"
    r"\u0112-\u0117\u011a-\u0125\u0130\u0131\u0139-\u013e\u0141-\u0148\u014c-\u0165\u0168-\u0171"
    r"\u0174-\u017e\u2010-\u2015\u2018\u2019\u201c\u201d\u2022\u2026\u20ac\u2122]+"
)
"""The characters that pdfLaTeX cannot typeset in its default font encoding, OT1."""


def as_json(frame: pl.DataFrame) -> str:
    """Return an array of row objects. NaN and infinities, which JSON lacks, become null."""
    return msgspec.json.format(msgspec.json.encode(frame.to_dicts())).decode()


def as_csv(frame: pl.DataFrame) -> str:
    """Return CSV. Text that a spreadsheet would evaluate as a formula gets a leading apostrophe."""
    flattened = frame.with_columns(
        pl.Series(
            name,
            [
                value if value is None else msgspec.json.encode(value).decode()
                for value in frame[name].to_list()
            ],
            pl.String,
        )
        for name, dtype in frame.schema.items()
        if dtype.is_nested() or dtype == pl.Binary
    )
    return (
        flattened.with_columns(
            pl.Series(
                name, [value and _escape_csv_text(value) for value in flattened[name]], pl.String
            )
            for name, dtype in flattened.schema.items()
            if dtype == pl.String
        )
        .rename(_escape_csv_text)
        .write_csv()
    )


def _escape_csv_text(text: str) -> str:
    is_formula = text.lstrip().startswith(("=", "+", "-", "@"))
    return ("'" if is_formula else "") + escape_control_characters(text)


def as_markdown(table: TextTable) -> str:
    def format_row(cells: list[str]) -> str:
        return f"| {' | '.join(cells)} |"

    lines = [
        format_row([_escape_markdown(cell) for cell in table.header]),
        format_row(["---:" if numeric else "---" for numeric in table.numeric]),
        *(format_row([_escape_markdown(cell) for cell in cells]) for cells in table.rows),
    ]
    title = table.title and f"**{_escape_markdown(table.title)}**"
    return "\n\n".join(
        filter(None, [title, "\n".join(lines), "\n".join(map(_escape_markdown, table.notes))])
    )


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", _collapse_whitespace(text))


def as_latex(table: TextTable) -> str:
    """Return a booktabs table, followed by its notes."""

    def format_row(cells: list[str]) -> str:
        return " & ".join(map(escape_latex, cells)) + r" \\"

    alignment = "".join("r" if numeric else "l" for numeric in table.numeric)
    return "\n".join(
        [
            *([f"% {escape_latex(table.title)}"] if table.title else []),
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            format_row(table.header),
            r"\midrule",
            *map(format_row, table.rows),
            r"\bottomrule",
            r"\end{tabular}",
            *(rf"\par{{\footnotesize {escape_latex(note)}}}" for note in table.notes),
        ]
    )


def escape_latex(text: str) -> str:
    escaped = unicodedata.normalize("NFC", _collapse_whitespace(text)).translate(_LATEX_ESCAPES)
    escaped = re.sub("-(?=-)", "-{}", escaped).replace("–", "--")
    return _UNSUPPORTED_BY_PDFLATEX.sub(_format_code_points, escaped)


def _format_code_points(match: re.Match[str]) -> str:
    """Format characters as code points. Letters are kept if the TeX engine supports Unicode."""
    code_points = "".join(f"{{[}}U+{ord(character):04X}{{]}}" for character in match[0])
    if any(unicodedata.category(character) in ("So", "Cf", "Cn") for character in match[0]):
        return code_points
    return rf"\ifdefined\Umathcode{{}}{match[0]}\else{code_points}\fi{{}}"


def _collapse_whitespace(text: str) -> str:
    return " ".join(escape_control_characters(text).split())
