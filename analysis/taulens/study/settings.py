"""The columns of `runs` that must be equal for two runs to repeat one experiment."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from taulens.grading.domains import get_task_set_name

SETTING_COLUMNS = (
    "agent",
    "user",
    "domain",
    "mode",
    "agent_implementation",
    "user_implementation",
    "agent_args",
    "user_args",
    "user_persona",
    "voice",
    "retrieval",
    "max_steps",
    "max_errors",
    "conditions",
    "major_version",
    "language",
    "scorer",
    "judge",
    "policy",
    "user_guidelines",
    "synthetic",
    "task_ids_valid",
)

FACTOR_PREFIX = "factor:"
"""Keeps the user's factors apart from internal columns while a study is assembled."""

SETTINGS_HASH = pl.struct(SETTING_COLUMNS).hash()

MAJOR_VERSION = "major version of tau2"


def get_language(run: Mapping[str, Any]) -> str:
    """Return the run's language. One that records none, as before tau2 2.0, is English."""
    return str(run["language"] or "en")


def get_task_set_and_language(run: Mapping[str, Any]) -> tuple[str, str]:
    """Return the run's task set and language, which together determine its tasks."""
    return get_task_set_name(run["domain"]), get_language(run)


def list_grader_differences(
    first: Mapping[str, Any], second: Mapping[str, Any]
) -> dict[str, tuple[str, str]]:
    """Return both values of the major version, language, scorer and judge, where they differ.

    A run of unknown version, such as a table, records none of them and differs in none.
    """
    if None in (first["major_version"], second["major_version"]):
        return {}
    values = [
        {
            MAJOR_VERSION: "2" if run["major_version"] == 2 else "1 or earlier",
            "language": get_language(run),
            "communicate scorer": "semantic (judged)"
            if run["scorer"] == "semantic"
            else run["scorer"] or "not recorded",
            "judge": run["judge"] or "none recorded",
        }
        for run in (first, second)
    ]
    return {k: (value, values[1][k]) for k, value in values[0].items() if value != values[1][k]}
