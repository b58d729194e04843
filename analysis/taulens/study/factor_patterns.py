"""Read factors from a run's path, through a pattern such as `step_{step}/*`."""

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import PurePosixPath

from taulens.core.errors import InputError
from taulens.readers.decompression import COMPRESSION_SUFFIX

_TOKEN = re.compile(r"(\{[^{}]*\}|\*\*/|\*+|\?)")
_WILDCARDS = {"**/": "(?:[^/]+/)*", "?": "[^/]"}
_FILE_SUFFIX = rf"(?:\.(?:jsonl?|ndjson|csv|tsv|xlsx|parquet|eval){COMPRESSION_SUFFIX}$)?"
_NUMBERED_NAME = re.compile(r"(?P<prefix>(?P<name>[A-Za-z]+)[_=-]?)\d[\d.e-]*")


def match_factor_pattern(pattern: str, path: str) -> dict[str, str]:
    """Return the value of each placeholder in the last part of `path` that matches, if any."""
    match = compile_factor_pattern(pattern).match(path.replace(os.sep, "/"))
    return match.groupdict() if match else {}


@cache
def compile_factor_pattern(pattern: str) -> re.Pattern[str]:
    """Translate `pattern` to a regular expression that matches whole components of a path."""
    parts = _TOKEN.split(pattern.replace("\\", "/").removeprefix("./").strip("/"))
    names = [token[1:-1] for token in parts[1::2] if token.startswith("{")]
    has_stray_brace = any(set(text) & set("{}") for text in parts[::2])
    if has_stray_brace or not names or not all(map(str.isidentifier, names)):
        raise InputError(
            "`factor_pattern` must name each factor in braces, with letters, digits and "
            f"underscores, as in 'step_{{step}}/*'; got {pattern!r}."
        )
    if len(set(names)) < len(names):
        raise InputError(f"`factor_pattern` must name each factor once; got {pattern!r}.")
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = [
        f"(?P<{token[1:-1]}>[^/]+?)" if token.startswith("{") else _WILDCARDS.get(token, "[^/]*")
        for token in parts[1::2]
    ]
    return re.compile(f"(?:.*/)?{''.join(parts)}{_FILE_SUFFIX}(?:/|$)")


def suggest_factor_pattern(paths: Sequence[str]) -> str | None:
    """Return a pattern that names the directories in which `paths` differ, or None if none does."""
    directories = zip(*(PurePosixPath(path).parts[-2::-1] for path in paths), strict=False)
    components, used_names = [], set[str]()
    for names in directories:
        if len(set(names)) == 1:
            components.append("*")
            continue
        matches = [_NUMBERED_NAME.fullmatch(name) for name in names]
        prefix, factor = "", "variant"
        if matches[0] and len({match and match["prefix"] for match in matches}) == 1:
            prefix, factor = matches[0]["prefix"], matches[0]["name"].lower()
        factor += str(len(used_names) + 1) if factor in used_names or factor == "run" else ""
        used_names.add(factor)
        components.append(f"{prefix}{{{factor}}}")
    return "/".join(["*", *components][::-1]).lstrip("*/") or None
