"""Select tasks by their features or ids."""

import operator
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.core.notes import Note, warn_note
from taulens.grading.domains import get_task_set_name, normalize_name
from taulens.readers.side_files import read_task_ids
from taulens.study.factors import format_factor_value
from taulens.study.feature_files import FeatureSource, attach_custom_feature, list_custom_features
from taulens.study.scores import TASK_KEY
from taulens.study.study import Study
from taulens.study.tables import StudyTables
from taulens.study.task_features import (
    BUILT_IN_FEATURES,
    compute_task_features,
    normalize_feature_name,
)

_CONDITION = re.compile(r"\s*([^=!<>]+?)\s*(!=|>=|<=|==?|>|<)\s*(.*?)\s*", re.DOTALL)
_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


def parse_condition(text: str) -> tuple[str, str, str]:
    """Split a condition such as `issues>=3` into its feature, operator and value."""
    if not (match := _CONDITION.fullmatch(text)):
        raise InputError(
            "A condition on tasks must be FEATURE=VALUE, or use !=, <, <=, > or >=, as in "
            f"intent=mms_issue; got {text!r}."
        )
    return normalize_feature_name(match[1]), match[2].replace("==", "="), match[3]


def expand_id_files(conditions: Iterable[str]) -> list[str]:
    """Replace `task_id=@FILE` by one condition for each id in FILE."""
    expanded = []
    for text in conditions:
        feature, symbol, value = parse_condition(text)
        is_file = feature == "task_id" and value.startswith("@")
        ids = read_task_ids(Path(value[1:]).expanduser()) if is_file else []
        expanded += [f"task_id{symbol}{task_id}" for task_id in ids] or [text]
    return expanded


def select_tasks(
    study: Study,
    conditions: Sequence[pl.Expr | str],
    values: Mapping[str, object],
    features: FeatureSource | None,
) -> StudyTables:
    """Return the tables of the tasks that meet every condition of `Study.filter_tasks`."""
    texts: dict[tuple[str, str], list[str]] = defaultdict(list)
    for condition in expand_id_files(c for c in conditions if isinstance(c, str)):
        feature, symbol, text = parse_condition(condition)
        texts[feature, symbol].append(text)
    for feature, value in values.items():
        is_collection = isinstance(value, Collection | pl.Series) and not isinstance(value, str)
        items: Any = value if is_collection else [value]
        texts[normalize_feature_name(feature), "="] += map(format_factor_value, items)
    expressions = [condition for condition in conditions if not isinstance(condition, str)]
    if not all(isinstance(expression, pl.Expr) for expression in expressions):
        raise InputError("filter_tasks: each of `conditions` must be text or a Polars expression.")
    names = [name for name, _ in texts] + [n for e in expressions for n in e.meta.root_names()]
    tasks = _build_feature_frame(study, list(dict.fromkeys(names)), features)
    matches = [_build_condition(tasks, *key, items) for key, items in texts.items()]
    try:
        selected = tasks.filter(True, *expressions, *matches).select(TASK_KEY)
    except pl.exceptions.PolarsError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"filter_tasks: `conditions` must be Boolean: {reason}") from None
    description = "; ".join(
        [
            *(_describe_condition(*key, items) for key, items in texts.items()),
            *(f"a condition on {format_list(e.meta.root_names())}" for e in expressions),
        ]
    )
    if selected.is_empty():
        raise InputError(f"No task meets all of these conditions: {description}.")
    return _restrict_tables(study, tasks, selected, description)


def _describe_condition(name: str, symbol: str, texts: Sequence[str]) -> str:
    if len(texts) > 1 and symbol in ("=", "!="):
        return f"{name} is {'any' if symbol == '=' else 'none'} of {format_list(texts)}"
    return f"{name} {symbol} {format_list(texts)}"


def _build_feature_frame(
    study: Study, names: Sequence[str], features: FeatureSource | None
) -> pl.DataFrame:
    """Return the features `names` of each task that a run planned or attempted."""
    custom = list_custom_features(study, features)
    names = [name for name in names if name not in (*TASK_KEY, "domain")]
    built_in = [name for name in names if name in BUILT_IN_FEATURES and name not in custom]
    tasks = compute_task_features(study, [*built_in, "canonical_task_id"], include_planned=True)
    tasks = tasks.join(study.runs["run", "domain"], on="run", maintain_order="left")
    for name in (name for name in names if name not in tasks.columns):
        if (extended := attach_custom_feature(study, tasks, name, features)) is None:
            choices = format_list(["task_id", *BUILT_IN_FEATURES, *custom], 30)
            raise InputError(
                f"Tasks have no feature {name!r}. The features are {choices}. To add your own, "
                "pass --features (`features`)."
            )
        tasks = extended
    return tasks


def _build_condition(tasks: pl.DataFrame, name: str, symbol: str, texts: list[str]) -> pl.Expr:
    if symbol in _COMPARISONS:
        limits = pl.Series(texts).cast(pl.Float64, strict=False)
        if not tasks.schema[name].is_numeric() or limits.has_nulls():
            raise InputError(
                f"{symbol} requires a numeric feature and a number; got {name}{symbol}{texts[0]}."
            )
        return pl.all_horizontal(_COMPARISONS[symbol](pl.col(name), limit) for limit in limits)
    rows = tasks.select(index=pl.row_index(), value=name, domain="domain")
    if name == "task_id":
        rows = _list_id_spellings(tasks)
    elif isinstance(rows.schema["value"], pl.List):
        rows = rows.explode("value")
    values = _match_values(rows["value"].drop_nulls().unique().sort(), name, symbol, texts)
    matches = rows.filter(pl.col("value").is_in(values))
    if name == "task_id":
        _reject_ambiguous_ids(matches)
    is_match = pl.row_index().is_in(matches["index"].implode())
    return is_match if symbol == "=" else ~is_match


def _list_id_spellings(tasks: pl.DataFrame) -> pl.DataFrame:
    """Return each task's id and canonical id, alone and after its domain, as in `airline/3`."""
    task_sets = {domain: get_task_set_name(domain) for domain in tasks["domain"].unique()}
    task_set = pl.col("domain").replace(task_sets)
    return pl.concat(
        tasks.select(index=pl.row_index(), value=prefix + pl.col(column), domain=task_set)
        for column in ("task_id", "canonical_task_id")
        for prefix in (pl.lit(""), pl.col("domain") + "/", task_set + "/")
    )


def _match_values(choices: pl.Series, name: str, symbol: str, texts: list[str]) -> list[Any]:
    """Return the `choices` that `texts` name, as they are or as comma-separated lists."""
    by_text = {format_factor_value(value): value for value in choices}
    by_text = {normalize_name(text): value for text, value in by_text.items()} | by_text
    items = [
        item.strip() for text in texts for item in ([text] if text in by_text else text.split(","))
    ]
    # A spreadsheet or pandas writes the id 2 as 2.0.
    matches = {
        item: by_text.get(item, by_text.get(re.sub(r"(?<=\d)\.0+$", "", normalize_name(item))))
        for item in items
    }
    if unknown := [repr(item) for item, value in matches.items() if value is None]:
        message = f"No task has the {name} {format_list(unknown)}."
        if symbol == "=" and len(unknown) == len(matches):
            raise InputError(
                f"{message} Valid values: {format_list(map(repr, choices), 8) or 'none'}."
            )
        warn_note(Note("unknown-task-value", message))
    return [value for value in matches.values() if value is not None]


def _reject_ambiguous_ids(matches: pl.DataFrame) -> None:
    task_sets = matches.group_by("value", maintain_order=True).agg(pl.col("domain").unique().sort())
    for task_id, domains in task_sets.filter(pl.col("domain").list.len() > 1).head(1).rows():
        raise InputError(
            f"The task id {task_id!r} names different tasks in {format_list(domains)}. Write it as "
            f"{domains[0]}/{task_id}, or select one domain, as with --where domain={domains[0]}."
        )


def _restrict_tables(
    study: Study, tasks: pl.DataFrame, selected: pl.DataFrame, description: str
) -> StudyTables:
    """Keep the `selected` of `tasks`, and mark each run that loses some as a subset."""
    if omitted := study.runs.join(selected, "run", "anti", maintain_order="left")["run"].to_list():
        message = "Left out, as none of its tasks is selected."
        warn_note(Note("no-selected-tasks", message, format_list(omitted)))
    counts = selected.group_by("run").len("selected").join(tasks.group_by("run").len("all"), "run")
    notes = counts.filter(pl.col("selected") < pl.col("all")).select(
        "run",
        code=pl.lit("selected-tasks-only"),
        message=pl.format(
            "Selected tasks only: {} of {} ({}).", "selected", "all", pl.lit(description)
        ),
    )
    tables = study.tables.select_rows(selected.select("run")).select_tasks(selected)
    return tables.mark_subsets(notes["run"]).prepend_notes(notes)
