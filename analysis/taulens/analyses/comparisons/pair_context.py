"""The factors, confounds and notes of each pair of runs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

import polars as pl

from taulens.analyses.comparisons.confounds import Side, build_sides, find_differences
from taulens.analyses.comparisons.pairing import PAIR, Pair, Pairing
from taulens.analyses.run_context import RUN_COLUMN_NAMES, get_infra_error_template, select_factors
from taulens.core.columns import PAIR_COLUMNS
from taulens.core.formatting import format_count
from taulens.core.notes import Note, join_notes
from taulens.core.results import RowContext
from taulens.core.row_names import MARK_COLUMNS
from taulens.grading.modes import describe_mode_changes
from taulens.study.deduplication import mark_copies
from taulens.study.factor_sources import UNDECLARED_FACTOR_CODE
from taulens.study.run_notes import SYNTHETIC_CODE
from taulens.study.scores import InfraErrors, describe_k_limits, task_scores

_SHARED_CODES = (SYNTHETIC_CODE, UNDECLARED_FACTOR_CODE)
"""The notes that are stated once for a pair, and not for each side."""
_DTYPES = {"change": pl.String, "confounds": pl.String, "n_left_out": pl.Int64, "notes": pl.String}


def build_pair_context(pairs: Pairing) -> RowContext:
    """Return the factors, confounds and notes of each pair, for `ResultSchema.finalize`."""
    frame = describe_pairs(pairs)
    return RowContext(PAIR, frame, frame.select(PAIR).join(select_factors(pairs.study), "run"))


def describe_omitted_pairs(pairs: Pairing, frame: pl.DataFrame, reason: str) -> list[Note]:
    """Return a note for each pair that has no row in `frame`.

    Args:
        pairs: The pairs that were analyzed.
        frame: The rows of the result.
        reason: A sentence that says why a pair has no row, unless selection bias is the cause.
    """
    present_keys = set(frame.select(PAIR).unique().rows())
    notes = []
    for baseline, arm in (pair.key for pair in pairs.pairs if pair.key not in present_keys):
        bias = pairs.selection_biases.get((baseline, arm))
        cause = bias.note.message if bias and bias.is_refused else reason
        notes.append(Note("omitted-pair", f"Not compared with {baseline}. {cause}", arm))
    return notes


def describe_pairs(pairs: Pairing, omitted_codes: Collection[str] = ()) -> pl.DataFrame:
    """Return one row per pair, with its factors, the change under study, confounds and notes."""
    study = pairs.study
    scores = pairs.join_sides(task_scores(study, infra_errors=pairs.infra_errors).filter(k=1))
    scores_by_pair = scores.partition_by(PAIR, as_dict=True)
    shared_counts = {
        (baseline, arm): count
        for baseline, arm, count in pairs.shared_tasks.group_by(PAIR).len().rows()
    }
    simulations_by_run = study.simulations.partition_by("run", as_dict=True)
    run_notes = defaultdict(list)
    for run, code, message in study.notes["run", "code", "message"].rows():
        run_notes[run].append(Note(code, message, run))
    no_scores, no_simulations = scores.clear(), study.simulations.clear()
    rows = []
    for pair in pairs.pairs:
        paired = scores_by_pair.get(pair.key, no_scores)
        shared_count = shared_counts.get(pair.key, 0)
        baseline, arm = build_sides(
            pair, *(simulations_by_run.get((label,), no_simulations) for label in pair.key)
        )
        differences = find_differences(baseline, arm, paired, pair.varied)
        notes = [n for label in pair.key for n in run_notes[label] if n.code in _SHARED_CODES]
        notes += _describe_pair(pairs, pair)
        bias = pairs.selection_biases.get(pair.key)
        if not (bias and bias.is_refused):
            notes += _describe_task_overlap(baseline, arm, shared_count, paired)
            notes += _describe_test_assumptions(baseline, arm, paired)
        notes += _describe_modes(pair)
        for side in (baseline, arm):
            notes += _describe_side(side, run_notes[side.run["run"]], pairs.infra_errors)
        rows.append(
            {
                "change": differences.change,
                "confounds": join_notes(*differences.confounds),
                "n_left_out": shared_count - paired.height,
                "notes": join_notes(*(n.message for n in notes if n.code not in omitted_codes)),
            }
        )
    return _build_factor_frame(pairs).hstack(pl.DataFrame(rows, _DTYPES))


def _build_factor_frame(pairs: Pairing) -> pl.DataFrame:
    """Return the arm's factors for each pair, with the marks of either run."""
    rows = [
        {name: pair.arm[name] for name in RUN_COLUMN_NAMES}
        | {name: pair.arm[name] or pair.baseline[name] for name in (*MARK_COLUMNS, "synthetic")}
        | {"baseline_run": pair.baseline["run"], "baseline_mode": pair.baseline["mode"]}
        for pair in pairs.pairs
    ]
    return pl.DataFrame(rows, {column.name: column.dtype for column in PAIR_COLUMNS})


def _describe_pair(pairs: Pairing, pair: Pair) -> Iterator[Note]:
    if pair.note:
        yield Note("baseline-choice", pair.note)
    if bias := pairs.selection_biases.get(pair.key):
        yield bias.note


def _describe_task_overlap(
    baseline: Side, arm: Side, shared_count: int, paired: pl.DataFrame
) -> Iterator[Note]:
    if paired.is_empty():
        yield Note(
            "no-paired-tasks",
            "No estimate: no task is scored in both runs under the same criteria.",
        )
    baseline_id, arm_id = (side.simulations["task_id"].min() for side in (baseline, arm))
    if not shared_count and None not in (baseline_id, arm_id):
        yield Note(
            "disjoint-task-ids",
            f"The runs share no scored task id: {baseline.name} has ids such as {baseline_id!r}, "
            f"and {arm.name} has {arm_id!r}.",
        )
    if regraded_count := shared_count - paired.height:
        yield Note(
            "different-criteria",
            f"Left out: {format_count(regraded_count, 'task')} graded by different criteria in "
            "the two runs.",
        )
    for side in (baseline, arm):
        if unpaired_count := side.simulations["task_id"].drop_nulls().n_unique() - shared_count:
            yield Note(
                "unpaired-tasks",
                f"Left out: {format_count(unpaired_count, 'task')} of {side.name}, not scored in "
                "both runs.",
            )
    undefined_count, version = paired["reworded"].null_count(), arm.run["benchmark_version"]
    if undefined_count and version and version == baseline.run["benchmark_version"]:
        yield Note("undefined-tasks", "Paired by canonical id alone, as a package defines no task.")
    elif undefined_count:
        yield Note(
            "undefined-tasks",
            "Paired by id alone, as a run does not define them: "
            f"{format_count(undefined_count, 'task')}.",
        )


def _describe_test_assumptions(baseline: Side, arm: Side, paired: pl.DataFrame) -> Iterator[Note]:
    if (paired["n_trials"] != paired["baseline_n_trials"]).any():
        yield Note(
            "unequal-trials",
            "The runs have unequal trial counts, so p is from a Wald test, not the sign flip.",
        )
    trials = paired.select("task_id", n_trials=pl.min_horizontal("n_trials", "baseline_n_trials"))
    for message in describe_k_limits(trials.with_columns(run=pl.lit("")))["k_note"]:
        yield Note("k-limit", message)
    if duplicate_count := _count_duplicates(baseline, arm):
        yield Note(
            "shared-simulations",
            f"Not independent: the two runs share {format_count(duplicate_count, 'simulation')}.",
        )


def _count_duplicates(baseline: Side, arm: Side) -> int:
    arm_ids = arm.simulations["simulation_id"].implode()
    if not baseline.simulations["simulation_id"].is_in(arm_ids).any():
        return 0
    simulations = pl.concat(
        side.simulations.with_row_index("position").with_columns(sha256=pl.lit(side.name))
        for side in (baseline, arm)
    )
    runs = pl.DataFrame(
        {**side.run, "sha256": side.name, "order": index}
        for index, side in enumerate((baseline, arm))
    )
    return mark_copies(simulations, runs).remove("kept").height


def _describe_modes(pair: Pair) -> list[Note]:
    modes = {pair.baseline["mode"], pair.arm["mode"]}
    messages = describe_mode_changes(*modes) if len(modes) > 1 else []
    return [Note("mode-change", message) for message in messages]


def _describe_side(
    side: Side, run_notes: Iterable[Note], infra_errors: InfraErrors
) -> Iterator[Note]:
    for note in run_notes:
        if note.code not in _SHARED_CODES:
            yield note._replace(message=f"In {side.name}: {note.message}")
    if error_count := side.simulations["infra_error"].sum():
        message = get_infra_error_template(infra_errors).format(error_count)
        yield Note("infra-errors", f"In {side.name}: {message}")
