"""The factors, marks and notes of each group, which pooled results are joined with."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from taulens.analyses.pooling.benchmark_frames import describe_frame_sample
from taulens.analyses.pooling.groups import Group, Run, build_cell_key
from taulens.analyses.pooling.measures import Measure
from taulens.analyses.pooling.task_values import PooledValues
from taulens.analyses.run_context import RUN_COLUMN_NAMES, get_infra_error_template
from taulens.core.formatting import format_count, format_list
from taulens.core.notes import Note, join_notes
from taulens.core.results import ResultSchema, RowContext
from taulens.grading.domains import get_task_set_name
from taulens.study.factors import build_sort_key, format_level, list_custom_factors
from taulens.study.scores import InfraErrors
from taulens.study.settings import get_language
from taulens.study.study import Study

_MAX_MERGED_NOTES = 8
_SETTING_NOUNS = {
    "agent_args": "agent arguments",
    "agent_implementation": "agent implementation",
    "user_args": "user arguments",
    "user_persona": "user persona",
    "policy": "policy",
    "voice": "voice settings",
    "retrieval": "retrieval settings",
    "max_steps": "step limit",
    "max_errors": "error limit",
}
_MARKS = ("partial", "subset", "synthetic")


def finalize_groups(
    schema: ResultSchema,
    rows: Sequence[Mapping[str, Any]],
    study: Study,
    groups: Sequence[Group],
    measure: Measure,
    notes: Iterable[Note] = (),
) -> pl.DataFrame:
    """Build a result from `rows`, which have a `group` and any of the other columns of `schema`."""
    context = build_group_context(study, groups)
    computed = {name for row in rows for name in row}
    dtypes = {
        name: dtype
        for name, dtype in schema.dtypes.items()
        if name in (*computed, "group") or name not in context.frame.columns
    }
    frame = pl.DataFrame(rows, dtypes).fill_nan(None).pipe(measure.attach_columns)
    return schema.finalize(frame, context, notes=notes)


def build_group_context(study: Study, groups: Sequence[Group]) -> RowContext:
    """Describe each group. A factor is null unless all of the group's runs have the same value."""
    extra_columns = (name for group in groups[:1] for name in group.factors)
    factors = list(dict.fromkeys([*study.factors, *extra_columns]))
    factors = [name for name in factors if name in study.factors or name not in RUN_COLUMN_NAMES]

    def build_frame(names: Sequence[str]) -> pl.DataFrame:
        rows = [[_get_shared_value(group.runs, name) for name in names] for group in groups]
        return pl.DataFrame(rows, {name: study.runs.schema[name] for name in names}, orient="row")

    labels = pl.Series("group", [group.label for group in groups], pl.String)
    frame = build_frame(RUN_COLUMN_NAMES).with_columns(
        labels,
        *(
            pl.Series(name, [any(r[name] for r in g.all_runs) for g in groups], pl.Boolean)
            for name in _MARKS
        ),
        n_runs=pl.Series([len(group.all_runs) for group in groups], dtype=pl.Int64),
        domains=pl.Series(
            [", ".join(sorted({run["domain"] for run in group.runs})) for group in groups],
            dtype=pl.String,
        ),
        notes=pl.Series([join_notes(*group.notes) for group in groups], dtype=pl.String),
    )
    frame = frame.with_columns(
        pl.col("subset") | pl.Series([g.is_sample for g in groups], dtype=pl.Boolean)
    )
    factor_frame = build_frame(factors).rename({"group": "factor_group"}, strict=False)
    return RowContext(["group"], frame, factor_frame.insert_column(0, labels))


def _get_shared_value(runs: Sequence[Run], name: str) -> Any:
    return runs[0][name] if all(run[name] == runs[0][name] for run in runs) else None


def add_run_notes(
    study: Study, groups: Sequence[Group], measure: Measure, infra_errors: InfraErrors
) -> None:
    """Append to each group what it pools, its runs' notes and its counts of missing data."""
    failed = study.simulations["run"].filter(study.simulations["infra_error"])
    error_counts = dict(failed.value_counts().rows())
    subset_notes = set(study.notes.filter(code="task-subset")["message"])
    for group in groups:
        texts = {run["run"]: run["notes"] for run in group.all_runs}
        if sample_note := describe_frame_sample(group):
            group.is_sample = True
            group.notes.append(sample_note)
            texts = {
                run: join_notes(*(line for line in text.splitlines() if line not in subset_notes))
                for run, text in texts.items()
            }
        for part in group.list_pooled_parts():
            group.notes += describe_pooling(part)
        group.notes += merge_notes(texts)
        error_count = sum(error_counts.get(run["run"], 0) for run in group.all_runs)
        if error_count and (
            measure.is_score or measure.name in ("reward", "passed") or infra_errors == "drop"
        ):
            group.notes.append(get_infra_error_template(infra_errors).format(error_count))
        group.notes += describe_missing_values(group, measure)


def describe_missing_values(group: Group, measure: Measure) -> Iterator[str]:
    if count := sum(measure.missing_counts.get(run["run"], 0) for run in group.all_runs):
        yield f"Left out: {format_count(count, 'simulation')} without a value of {measure.name}."


def describe_pooling(group: Group) -> Iterator[str]:
    """State which levels a group combines, as its estimate describes only those."""
    runs = group.runs
    if len(runs) < 2 or not group.is_complete:
        return
    by_domain = defaultdict(list)
    for run in runs:
        by_domain[get_task_set_name(run["domain"])].append(run)
    described: list[str] = []

    def count_levels(names: Sequence[str]) -> int:
        return len({(get_task_set_name(r["domain"]), *(r[n] for n in names)) for r in runs})

    for name in (
        "agent",
        "domain",
        "language",
        "user",
        *list_custom_factors(runs[0]),
        "reasoning_effort",
    ):
        # A factor is named only if it varies apart from those before it, such as the agent.
        if count_levels([*described, name]) > count_levels(described):
            described.append(name)
            varying = (
                r for part in by_domain.values() if len({r[name] for r in part}) > 1 for r in part
            )
            ordered = sorted(varying, key=lambda run: build_sort_key(run[name]))
            levels = format_list(dict.fromkeys(format_level(name, run) for run in ordered), 6)
            yield f"Averaged within each task: {levels}."
    settings = [
        noun
        for name, noun in _SETTING_NOUNS.items()
        if count_levels([*described, name]) > count_levels(described)
    ]
    if settings:
        yield f"Averaged within each task: runs that differ in their {format_list(settings, 6)}."
    if len(set(map(build_cell_key, runs))) < len(runs):
        yield "Runs with equal settings, apart from the seed, are pooled as trials."
    if len({len(set(map(get_language, part))) for part in by_domain.values()}) > 1:
        yield "As in a mean of cells, a domain's weight is its number of languages."
    if len({frozenset(run["agent_variant"] for run in part) for part in by_domain.values()}) > 1:
        yield "Its domains do not all have the same agents."


def merge_notes(texts: Mapping[str, str]) -> list[str]:
    """Merge the lines of `texts`. A line that only some have is prefixed with their names."""
    names_by_line = defaultdict(list)
    for name, text in texts.items():
        for line in text.splitlines():
            names_by_line[line].append(name)
    lines = [
        line if len(names) == len(texts) else f"{format_list(names, 2)}: {line}"
        for line, names in sorted(names_by_line.items(), key=lambda item: -len(item[1]))
    ]
    if len(texts) > 1 and len(lines) > _MAX_MERGED_NOTES + 1:
        omitted_count = len(lines) - _MAX_MERGED_NOTES
        lines[_MAX_MERGED_NOTES:] = [f"The unpooled result has {omitted_count:,} more notes."]
    return lines


def select_estimable(group: Group, by_k: Sequence[PooledValues]) -> Sequence[PooledValues]:
    """Return `by_k` if it has a task of every task set, and note what it leaves out."""
    if by_k and by_k[0].has_every_stratum:
        group.notes += describe_left_out_tasks(by_k[0])
        return by_k
    if group.is_complete:
        group.notes.insert(
            0, "No estimate: in some domain, no task has enough trials in every run, graded alike."
        )
    return []


def describe_left_out_tasks(values: PooledValues) -> Iterator[str]:
    if values.left_out_count:
        tasks = format_count(values.left_out_count, "task")
        scope = ", in at least one language" * any(s.language_count > 1 for s in values.strata)
        yield f"Left out{scope}: {tasks} that some run did not score, or grades differently."
