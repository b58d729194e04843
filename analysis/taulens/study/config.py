"""The schema of `study.toml`, which selects and labels the runs of a study."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from taulens.core.errors import InputError
from taulens.readers.tables import decode_text, read_bytes

STUDY_FILE = "study.toml"

Text = Annotated[str, Meta(min_length=1)]
Overlap = Literal["disjoint", "first", "last", "all", "fill"]
"""How a merge resolves a trial that several files hold."""
Factors = dict[str, str | int | float | bool]


class RunEntry(Struct, forbid_unknown_fields=True, frozen=True):
    path: Text
    label: Text | None = None
    agent: Text | None = None
    domain: Text | None = None
    merge: Overlap | None = None
    column_map: dict[str, str | list[str]] | None = None
    factor_pattern: Text | None = None
    factors: Factors = {}


type MatchedEntry = tuple[RunEntry, list[str]]
"""An entry, and the keys of the runs that its path matches."""


class Exclusion(Struct, forbid_unknown_fields=True, frozen=True):
    path: Text
    reason: Text


Selector = str | dict[str, str | int | float | list[str | int | float]]
"""A run's label, an agent's name, or values for columns of `runs`."""


class Comparison(Struct, forbid_unknown_fields=True, frozen=True):
    baseline: Selector
    arms: Annotated[list[Selector], Meta(min_length=1)]
    across_domains: bool = False


class Acceptance(Struct, forbid_unknown_fields=True, frozen=True):
    check: Text
    reason: Text
    path: Text | None = None


class Budget(Struct, forbid_unknown_fields=True, frozen=True):
    max_llm_calls: Annotated[int, Meta(ge=1)] | None = None
    timeout_sec: Annotated[float, Meta(gt=0)] | None = None
    domain: Text | None = None
    tasks: tuple[str | int, ...] = ()


class Report(Struct, forbid_unknown_fields=True, frozen=True):
    sections: tuple[Text, ...] = ()
    venue: Text | None = None
    each: Text | None = None
    parameters: dict[str, Any] = {}


class Config(Struct, forbid_unknown_fields=True, frozen=True):
    version: Literal[1] = 1
    title: Text | None = None
    tool_types: Text | None = None
    rules: Text | None = None
    column_map: dict[str, str | list[str]] | None = None
    factor_pattern: Text | None = None
    factors: Factors = {}
    features: tuple[Text, ...] = ()
    where_task: tuple[Text, ...] = ()
    runs: tuple[RunEntry, ...] = ()
    exclude: tuple[Exclusion, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    labels: tuple[Text, ...] = ()
    replays: tuple[Text, ...] = ()
    reviews: tuple[Text, ...] = ()
    reference: tuple[Text, ...] = ()
    accept: tuple[Acceptance, ...] = ()
    budgets: tuple[Budget, ...] = ()
    report: Report = Report()


def read_config(path: Path) -> Config:
    try:
        return msgspec.toml.decode(decode_text(read_bytes(path)), type=Config)
    except RecursionError:
        raise InputError(f"{path}: the TOML is nested too deeply to read.") from None
    except msgspec.DecodeError as error:
        hint = (
            " Write a Windows path with / or in single quotes."
            if "string" in str(error) or "hex" in str(error)
            else ""
        )
        raise InputError(f"{path}: {error}.{hint}") from None
