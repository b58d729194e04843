"""Score 2.0 leaderboard packages from their trials, each by the rule of its own board."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import polars as pl

from taulens.analyses.leaderboard.results import CROSSED_PASS_3, OVERALL, PASS_1
from taulens.analyses.pooling.measures import Measure
from taulens.analyses.pooling.ranks import attach_ranks
from taulens.analyses.pooling.rows import Row
from taulens.analyses.pooling.task_values import Member, PooledValues, pool_task_values
from taulens.core.formatting import format_count, format_percent
from taulens.core.notes import join_notes
from taulens.grading.benchmark_records import BenchmarkPackage, TrialKey
from taulens.grading.benchmarks import CROSSED_BENCHMARKS, CROSSED_FILE, Cell, format_cell

type _Outcomes = dict[TrialKey, float | None]
"""The value of each finished trial. None is an infrastructure error."""

_TOTALS_SCHEMA = {"run": pl.String, "task": pl.String, "value": pl.Float64}


def build_package_rows(packages: Mapping[str, BenchmarkPackage]) -> list[Row]:
    """Return a row for each entry's domains and, if it has several, one for their mean.

    Entries are ranked together if they completed the same frame.
    """
    rows, members, values = [], [], []
    for entry, package in packages.items():
        outcomes = _collect_outcomes(package)
        values += [(f"{entry}\n{format_cell(c)}", task, v) for (c, task, _), v in outcomes.items()]
        for scope, cells in _iter_scopes(package):
            rows.append(
                {"entry": entry, "domain": scope} | _describe_scope(package, cells, outcomes)
            )
            members += [
                Member(f"{entry}\n{scope}", cell[1], cell[0], 0, 0, f"{entry}\n{format_cell(cell)}")
                for cell in cells
            ]
    pooled = pool_task_values(members, _build_measure(values))
    rankings: dict[object, list[tuple[Row, PooledValues]]] = defaultdict(list)
    for row in rows:
        for estimated in pooled[f"{row['entry']}\n{row['domain']}"][None]:
            row |= estimated.estimate_term() | {"n_tasks": estimated.task_count}
            if row["is_complete"]:
                row["rank"] = 1
                rankings[row["board"], row["task_version"], row["domain"]].append((row, estimated))
            row["notes"] = join_notes(row["notes"], _compare_claim(packages[row["entry"]], row))
    for candidates in rankings.values():
        attach_ranks(candidates)
    return rows


def _is_crossed(package: BenchmarkPackage) -> bool:
    return package.submission.frame.benchmark_version in CROSSED_BENCHMARKS


def _collect_outcomes(package: BenchmarkPackage) -> _Outcomes:
    frame = package.submission.frame
    if _is_crossed(package):
        outcomes: _Outcomes = {
            (record.cell, task.canonical_task_id, frame.trials[0]): task.passed
            for record in (package.crossed.cells if package.crossed else ())
            for task in record.tasks
        }
    else:
        outcomes = {
            trial.key: trial.scored_reward
            for trial in reversed(package.submission.trials)
            if trial.status == "error" or trial.scored_reward is not None
        }
    planned = package.list_planned_trials()
    return {key: outcomes[key] for key in planned if key in outcomes}


def _iter_scopes(package: BenchmarkPackage) -> Iterator[tuple[str, list[Cell]]]:
    cells = [record.cell for record in package.submission.frame.cells]
    domains = dict.fromkeys(domain for _, domain in cells)
    if len(domains) > 1:
        yield OVERALL, cells
    for domain in domains:
        yield domain, [cell for cell in cells if cell[1] == domain]


def _describe_scope(package: BenchmarkPackage, cells: list[Cell], outcomes: _Outcomes) -> Row:
    frame, metadata = package.submission.frame, package.metadata
    planned_count = sum(cell in cells for cell, _, _ in package.list_planned_trials())
    values = [value for (cell, _, _), value in outcomes.items() if cell in cells]
    scored_cells = {c for (c, _, _), value in outcomes.items() if value is not None} & set(cells)
    error_count, notes = values.count(None), []
    is_complete = len(values) == planned_count and len(scored_cells) == len(cells)
    if _is_crossed(package) and not package.crossed:
        notes.append(
            f"No score: its board ranks by {CROSSED_PASS_3}, and {CROSSED_FILE} is absent."
        )
    elif not is_complete:
        notes.append(
            f"Not ranked: it has {len(values):,} of the frame's {planned_count:,} trials, and a "
            f"score in {len(scored_cells)} of {format_count(len(cells), 'cell')}."
        )
    is_custom = metadata.submission_type == "custom"
    return {
        "model": package.model_name,
        "board": frame.benchmark_version,
        "modality": frame.mode,
        "measure": CROSSED_PASS_3 if _is_crossed(package) else PASS_1,
        "n_trials": len(frame.trials),
        "n_languages": len({language for language, _ in scored_cells}),
        "n_infra_errors": error_count,
        "date": metadata.submission_date,
        "task_version": frame.revision,
        "custom": is_custom,
        "is_complete": is_complete,
        "notes": join_notes(*notes),
    }


def _build_measure(values: list[tuple[str, str, float | None]]) -> Measure:
    totals = (
        pl.DataFrame(values, _TOTALS_SCHEMA, orient="row")
        .drop_nulls("value")
        .group_by("run", "task", maintain_order=True)
        .agg(total=pl.col("value").sum(), n_trials=pl.len().cast(pl.Int64))
        .with_columns(graded_as_task=True, grading_hash=pl.lit(""), run_language=pl.lit(""))
    )
    return Measure("reward", "fraction", totals, {})


def _compare_claim(package: BenchmarkPackage, row: Row) -> str | None:
    summary = package.submission.summary
    totals = summary if row["domain"] == OVERALL else summary.by_domain.get(row["domain"])
    stated = package.crossed if _is_crossed(package) else totals
    if stated and stated.score is not None and abs(stated.score - row["estimate"]) > 1e-6:
        return f"Recomputed from its trials. The package claims {format_percent(stated.score)}."
    return None
