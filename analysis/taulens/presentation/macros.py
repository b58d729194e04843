"""`numbers.tex`: a LaTeX macro for each headline number, so that a paper retypes none."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from taulens.core.columns import PASS_K
from taulens.core.errors import InputError
from taulens.core.results import ResultSchema, identify_schema
from taulens.core.row_names import format_pair_names, format_run_name
from taulens.presentation.consumers import name_groups
from taulens.presentation.units import format_value
from taulens.presentation.writers import escape_latex

_DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
_HEADER, _SYNTHETIC = "% Written by taulens.", " Synthetic data: generated, not measured."
_SYMBOLS = str.maketrans({"<": " below ", "+": " plus "})


class Macro(NamedTuple):
    words: str
    """The topic, the row's keys and the column's suffix, from which the name is built."""
    value: str
    description: str
    """The same words, with marks such as "(subset)"."""


def build_macros(topic: str, frame: pl.DataFrame) -> Iterator[Macro]:
    """Yield a macro for each non-null value in the columns whose schema declares one."""
    schema = identify_schema(frame)
    columns = [c for c in schema.columns if c.macro is not None and c.name in frame.columns]
    if not (schema.keys and columns):
        raise InputError(f"A result of {schema.name} has no numbers to write as macros.")
    frame = name_groups(schema.complete(frame), schema)
    # Whether a run is a subset can depend on the other runs, and must not rename its macros.
    unmarked = frame.drop("subset", "outcome_selection", strict=False)
    names, descriptions = _format_row_names(unmarked, schema), _format_row_names(frame, schema)
    for name, description, row in zip(names, descriptions, frame.to_dicts(), strict=True):
        for column in columns:
            if row[column.name] is not None:
                yield Macro(
                    f"{topic} {name} {column.macro}".strip(),
                    format_value(row[column.name], column.get_unit(row)),
                    f"{topic} {description} {column.macro}".strip(),
                )


def _format_row_names(frame: pl.DataFrame, schema: ResultSchema) -> list[str]:
    rows = frame.to_dicts()
    if "baseline_run" in schema.keys:
        subjects = format_pair_names(rows)
    else:
        is_named = "run" in schema.keys or "metric" in schema.keys
        subjects = [format_run_name(row) if is_named else "" for row in rows]
    subject_keys = (
        ("baseline_run", "run", "group") if "metric" in schema.keys else ("baseline_run", "run")
    )
    keys = [key for key in schema.keys if key not in subject_keys]
    return [
        " ".join(filter(None, [subject, *(_format_key(key, row[key]) for key in keys)]))
        for subject, row in zip(subjects, rows, strict=True)
    ]


def _format_key(key: str, value: object) -> str:
    """Return the words for one key. The usual k and mode are left out of names."""
    if value is None or (key, value) in (("k", 1), ("mode", "default"), ("metric", PASS_K)):
        return ""
    text = str(value).translate(_SYMBOLS).strip() if key == "bin" else str(value)
    return {"k": "pass^{}", "mode": "in {} mode"}.get(key, "{}").format(text)


def render_macros(
    macros: Sequence[Sequence[str]], *, synthetic: bool, existing_text: str = ""
) -> str:
    """Return the text of `numbers.tex`.

    Args:
        macros: The fields of each `Macro`.
        synthetic: Whether to mark the file as holding synthetic data.
        existing_text: An earlier version of the file. Lines that are not redefined are kept.

    Raises:
        InputError: Two different values would get the same macro.
    """
    by_words: dict[str, Macro] = {}
    for macro in map(Macro._make, macros):
        if (first := by_words.setdefault(macro.words, macro)).value != macro.value:
            raise InputError(
                f"The macro for {macro.words!r} would be both {first.value} and {macro.value}. "
                "Pass a different `topic` for each result."
            )
    names = {words: _build_name(words) for words in by_words}
    name_counts = Counter(names.values())
    definitions = {}
    for words, value, description in by_words.values():
        name = names[words]
        if name_counts[name] > 1:  # As when two runs differ only in punctuation, or in Chinese.
            digest = hashlib.sha256(ascii(words).encode()).digest()
            name += "".join(chr(ord("a") + byte % 26) for byte in digest[:6])
        definitions[f"\\newcommand{{\\{name}"] = (
            f"\\newcommand{{\\{name}}}{{{escape_latex(value)}}} % {escape_latex(description)}"
        )
    retained = [
        line
        for line in existing_text.splitlines()
        if line.partition("}")[0] not in definitions and not line.startswith(_HEADER)
    ]
    header = _HEADER + (_SYNTHETIC if synthetic or _SYNTHETIC in existing_text else "")
    return "\n".join([header, *retained, *definitions.values()]) + "\n"


def _build_name(words: str) -> str:
    """Build a control word, which may contain only ASCII letters."""
    parts = re.findall(r"[A-Za-z]+|[0-9]", words)
    return "tl" + "".join(_DIGITS[int(p)] if p.isdigit() else p.capitalize() for p in parts)
