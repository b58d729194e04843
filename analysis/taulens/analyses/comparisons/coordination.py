"""Estimate the overhead of an action that the user performs instead of the agent."""

import polars as pl

from taulens.analyses.comparisons.matching import mode_pairs
from taulens.analyses.comparisons.pair_context import build_pair_context, describe_omitted_pairs
from taulens.analyses.comparisons.pairing import PAIR, Pairing
from taulens.analyses.comparisons.results import COORDINATION_RESULT
from taulens.core.notes import Note
from taulens.core.validation import validate_arguments
from taulens.stats.ratio import estimate_ratio
from taulens.study.metrics import sum_both_sides
from taulens.study.scores import TASK_KEY
from taulens.study.study import Study

_COMPUTED_COLUMNS = (
    *PAIR,
    "measure",
    "dual_control",
    "solo",
    "estimate",
    "conf_low",
    "conf_high",
    "n_tasks",
)


@validate_arguments
def coordination(study: Study) -> pl.DataFrame:
    """Estimate the extra turns, tokens and dollars that dual control spends per user action.

    Tokens and dollars include the simulated user's. A solo run that is left out is named in a
    `TaulensWarning`.

    Args:
        study: The runs to analyze.

    Returns:
        One row per solo pair and measure, over the paired tasks that have a user action.
        `estimate` is `dual_control` minus `solo`.

    Examples:
        >>> tl.coordination(study).filter(measure="turns").select("run", "estimate")
    """
    pairs = _find_solo_pairs(study)
    usage = pairs.join_sides(_compute_task_usage(study), on=["measure", "n_user_actions"])
    rows = []
    for key, group in usage.group_by(*PAIR, "measure", maintain_order=True):
        tasks = group.drop_nulls(["baseline_amount", "amount"])
        dual_control, solo, action_counts = tasks["baseline_amount", "amount", "n_user_actions"]
        ratios = (estimate_ratio(amounts, action_counts)[0] for amounts in (dual_control, solo))
        difference = estimate_ratio(dual_control - solo, action_counts)
        rows.append((*key, *ratios, *difference, tasks.height))
    dtypes = {name: COORDINATION_RESULT.dtypes[name] for name in _COMPUTED_COLUMNS}
    frame = pl.DataFrame(rows, dtypes, orient="row").fill_nan(None)
    notes = describe_omitted_pairs(pairs, frame, "No paired task has a user action.")
    return COORDINATION_RESULT.finalize(
        frame, build_pair_context(pairs), notes=[*pairs.notes, *notes]
    )


def _find_solo_pairs(study: Study) -> Pairing:
    all_pairs = mode_pairs(study)
    solo_runs = set(study.runs.filter(mode="solo")["run"])
    notes = [note for note in all_pairs.notes if note.run in solo_runs]
    if not solo_runs:
        notes = [Note("no-pairs", "No estimate of coordination: no run is in solo mode.")]
    pairs = [pair for pair in all_pairs.pairs if pair.arm["run"] in solo_runs]
    # A simulation that ended in an infrastructure error records no usage.
    return Pairing(study, pairs, "drop", notes)


def _compute_task_usage(study: Study) -> pl.DataFrame:
    """Return the mean `amount` of each `measure`, for each task that has a user action."""
    tasks = study.tasks.filter(pl.col("n_user_actions") > 0).select(*TASK_KEY, "n_user_actions")
    return (
        study.simulations.join(study.runs.select("run", "mode"), on="run", maintain_order="left")
        .join(tasks, on=TASK_KEY, maintain_order="left")
        .group_by(*TASK_KEY, "n_user_actions", maintain_order=True)
        .agg(
            turns=pl.col("n_turns").mean(),
            tokens=sum_both_sides("prompt_tokens", "completion_tokens").mean(),
            dollars=sum_both_sides("cost").mean(),
        )
        .unpivot(index=[*TASK_KEY, "n_user_actions"], variable_name="measure", value_name="amount")
    )
