"""The options that control loading, and the messages about skipped files."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click

from taulens.commands.options import column_map
from taulens.commands.output import print_message
from taulens.core.errors import InputError
from taulens.core.formatting import format_count, format_list
lazy from taulens.study.load import load
lazy from taulens.study.study import Study

_MAX_LISTED_FILES = 10
_LOAD_KEYWORDS = (
    "skip_unreadable",
    "tool_types",
    "rules",
    "earned",
    "labels",
    "detectors",
    "reference",
    "where",
    "agent",
    "domain",
    "column_map",
    "factor_pattern",
    "features",
    "where_task",
)


@dataclass(frozen=True)
class Loader:
    options: dict[str, Any]
    """Keywords of `taulens.load`."""

    def __call__(
        self, paths: Sequence[str], *, conversations: bool = False, requires_runs: bool = True
    ) -> Study:
        # Warnings are deferred, so that an error is the command's only message.
        with warnings.catch_warnings(record=True) as deferred:
            study = load(paths, conversations=conversations, **self.options)
        if requires_runs and study.runs.is_empty():
            raise InputError(
                f"{format_list(paths)}: no tau2 runs found, only a domain's tasks or a submission. "
                "`taulens coverage` and `taulens audit` read those."
            )
        for name in ("agent", "domain"):
            value = self.options.get(name)
            if value and not self.options.get("where") and value not in study.runs[name]:
                raise InputError(
                    f"--{name} only names runs whose file has no {name}. To select runs, use "
                    f"--where {name}={value}."
                )
        for warning in deferred:
            warnings.warn(warning.message, stacklevel=1)
        _print_skipped_files(study)
        return study


def _print_skipped_files(study: Study) -> None:
    for path, reason, _ in study.skipped.filter("unreadable").rows():
        print_message(f"Skipped as unreadable: {path}: {reason}")
    ignored = study.provenance.list_notable_skipped_files().filter(unreadable=False)
    for path, reason, _ in ignored.head(_MAX_LISTED_FILES).rows():
        print_message(f"Ignored {path}: {reason}")
    if ignored.height > _MAX_LISTED_FILES:
        others = format_count(ignored.height - _MAX_LISTED_FILES, "more file")
        print_message(f"Ignored {others}. To list them: taulens sql 'from skipped' PATH...")


def with_loader(command: Callable[..., None]) -> Callable[..., None]:
    """Add the loading options to `command`, which receives them as its argument `load`."""

    @click.option("--earned", is_flag=True, help="Use only tasks that a do-nothing agent fails.")
    @click.option("--tool-types", metavar="FILE", help="A CSV file of tool and mutates_state.")
    @click.option("--rules", metavar="FILE", help="A TOML file that describes your write tools.")
    @click.option(
        "--detectors",
        multiple=True,
        metavar="FILE",
        help="A Python or SQL file with your own detectors, which is run. May be repeated.",
    )
    @click.option("--skip-unreadable", is_flag=True, help="Report unreadable runs and continue.")
    @click.option("--agent", metavar="NAME", help="The agent model of runs that state none.")
    @click.option("--domain", metavar="NAME", help="The domain of runs that state none.")
    @column_map
    @click.option(
        "--factor-pattern",
        metavar="PATTERN",
        help="Read factors from paths, as in 'step_{step}/*'.",
    )
    @click.option(
        "--features",
        multiple=True,
        metavar="FILE",
        help="A CSV file of your own columns, by task_id or simulation_id.",
    )
    @click.option(
        "--where-task",
        multiple=True,
        metavar="FEATURE=VALUE",
        help="Use only such tasks, as in intent=mms_issue, 'issues>=3' or 'task_id!=@bad.txt'. "
        "May be repeated.",
    )
    @wraps(command)
    def invoke_with_loader(**options: Any) -> None:
        keywords = {name: options.pop(name) for name in _LOAD_KEYWORDS if name in options}
        command(load=Loader(keywords), **options)

    return invoke_with_loader
