"""Declared knowledge of a domain's write tools, which the diagnosis of failures uses."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import msgspec
from msgspec import Struct

from taulens.core.errors import InputError


class WriteRules(Struct, frozen=True, forbid_unknown_fields=True):
    record_keys: tuple[str, ...] = ()
    """The arguments that name a write's record, in order of precedence. By default, `*_id`."""
    creating_tools: tuple[str, ...] = ()
    """Tools that create a record, so that no argument names it."""
    overwriting_tools: tuple[str, ...] = ()
    """Tools of which only the last call on a record has an effect."""
    toggle_tools: tuple[str, ...] = ()
    """Tools of which two equal calls cancel out."""
    harmless_extra_tools: tuple[str, ...] = ()
    """Tools whose calls beyond the gold ones cannot fail a task."""
    unordered_arguments: tuple[str, ...] = ()
    """Lists whose order has no effect."""
    ignored_arguments: dict[str, tuple[str, ...]] = {}
    """By tool, the arguments that have no effect on the database."""
    default_arguments: dict[str, dict[str, Any]] = {}
    """By tool, the value of each optional argument that a call omits."""
    last_item_tools: tuple[str, ...] = ()
    """Tools in which the last item of such a list has an effect, although it should not."""
    charge_argument: str | None = None
    """An argument without effect unless the returned record has gained an entry with its name."""
    refusal_prefixes: tuple[str, ...] = ("Error",)
    """A result that starts with one of these is that of a failed call."""
    tasks_with_failing_gold: tuple[str, ...] = ()
    """The canonical ids of tasks in which a gold write raises, and so is not required."""
    is_complete: bool = False
    """Whether any difference that these rules leave changes the database. The audit needs that."""


class _RulesFile(Struct, forbid_unknown_fields=True):
    version: Literal[1]
    domains: dict[str, WriteRules] = {}


def parse_write_rules(text: str, name: object) -> dict[str, WriteRules]:
    """Return the rules by domain. `name` identifies `text` in an error."""
    try:
        return msgspec.convert(tomllib.loads(text), _RulesFile).domains
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise InputError(f"{name}: {error}.") from None


@cache
def load_builtin_write_rules() -> dict[str, WriteRules]:
    file = files("taulens.grading").joinpath("write_rules.toml")
    return parse_write_rules(file.read_text("utf-8"), file.name)
