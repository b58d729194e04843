"""Check that stored verdicts follow from the messages, and rewards from the verdicts."""

import math
from collections.abc import Iterator

import msgspec
import polars as pl

from taulens.analyses.audit.checks import Scope, register_check
from taulens.analyses.audit.distinct import map_distinct_rows
from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import Outcome
from taulens.analyses.audit.run_files import RunFiles
from taulens.core.queries import read_query
from taulens.grading.matching import contains_required_text
from taulens.grading.outcomes import PREMATURE_ENDINGS
from taulens.study.action_matching import resolve_pending_matches
from taulens.study.study import Study
from taulens.study.tables import RECORD_KEY

_RULE_COMPONENTS = {"COMMUNICATE": "communicate verdicts", "ACTION": "action verdicts"}


@register_check(
    "reward-mismatch",
    "error",
    Scope.RUN,
    "The stored score does not follow from the stored conversations.",
)
def check_rewards(inputs: AuditInputs) -> Iterator[Outcome]:
    runs = inputs.runs
    pending_keys = set(runs.paths)
    for batch in inputs.study.iter_batches():
        # A file whose simulations are copies of several runs' can be in several batches.
        keys = pending_keys & batch.stored_keys
        pending_keys -= keys
        simulations = runs.simulations.filter(pl.col("sha256").is_in(list(keys)))
        verdicts = _recompute_verdicts(batch).join(
            simulations.select(
                *RECORD_KEY, "simulation_id", "n_messages", "trimmed", "is_replayed"
            ),
            on=RECORD_KEY,
            maintain_order="left",
        )
        yield from _compare_verdicts(runs, verdicts)
        yield from _compare_rewards(runs, simulations, verdicts)


def parse_reward_breakdown(text: str | None) -> dict[str, float]:
    """Return the reward of each component that has one."""
    breakdown = msgspec.json.decode(text or "{}")
    return {component: reward for component, reward in breakdown.items() if reward is not None}


def _recompute_verdicts(study: Study) -> pl.DataFrame:
    """Return each stored verdict (`met_as_stored`), with `met` from the messages."""
    verdicts = resolve_pending_matches(study.sql(read_query(__name__, "stored_verdicts")))
    has_texts = verdicts["texts"].is_not_null()
    matches = [
        contains_required_text(name or "", texts)
        for name, texts in verdicts.filter(has_texts)["name", "texts"].rows()
    ]
    met = (
        verdicts["met"].clone().scatter(has_texts.arg_true(), pl.Series(matches, dtype=pl.Boolean))
    )
    return verdicts.with_columns(met).drop("texts", "arguments")


def _compare_verdicts(runs: RunFiles, verdicts: pl.DataFrame) -> Iterator[Outcome]:
    is_communicate = pl.col("component") == "COMMUNICATE"
    is_judged = pl.col("is_judged") | pl.col("scorer").eq_missing("semantic")
    # Trimming cuts only text, and tau2 groups speech by rules that turns do not preserve.
    lacks_text = pl.col("trimmed").fill_null(False) | pl.col("voice").is_not_null()
    verdicts = runs.join_headers(verdicts, "scorer", "voice").with_columns(
        is_rule=pl.col("component").is_in(list(_RULE_COMPONENTS)) & ~(is_communicate & is_judged),
        lacks_messages=pl.col("n_messages").is_null() | (is_communicate & lacks_text),
    )
    for component, noun in _RULE_COMPONENTS.items():
        stored = verdicts.filter("is_rule", component=component).drop_nulls("met_as_stored")
        checkable = stored.remove("lacks_messages").with_columns(n_checked=pl.len().over("sha256"))
        mismatches = checkable.filter(pl.col("met") != pl.col("met_as_stored"))
        lines = map_distinct_rows(mismatches, ["simulation_id", "name", "met"], _describe_verdict)
        yield from runs.mark_not_checked(
            stored.filter("lacks_messages"), f"{noun.capitalize()} without their messages."
        )
        yield from runs.mark_examined(checkable, f"Stored {noun} that the messages reproduce.")
        yield from runs.report(
            mismatches.with_columns(line=lines),
            f"Of {{n_checked:,}} stored {noun}, {{count:,}} differ from what the messages give.",
            by=["n_checked"],
            evidence=pl.col("line"),
        )
    is_replayed = pl.col("is_replayed") & pl.col("component").is_in(["DB", "ENV_ASSERTION"])
    trusted = (
        verdicts.remove(pl.col("is_rule") | is_replayed)
        .group_by("sha256")
        .agg(pl.col("is_replayed").all())
    )
    yield from runs.mark_not_checked(
        trusted.remove("is_replayed"), "Database, assertion and judge verdicts are taken as stored."
    )
    yield from runs.mark_not_checked(
        trusted.filter("is_replayed"), "Judge verdicts are taken as stored."
    )


def _describe_verdict(simulation_id: str, name: str | None, is_met: bool) -> str:
    return f"{simulation_id}: {name!r} is stored as {'unmet' if is_met else 'met'}"


def _compare_rewards(
    runs: RunFiles, simulations: pl.DataFrame, verdicts: pl.DataFrame
) -> Iterator[Outcome]:
    components = (
        verdicts.filter("gating")
        .drop_nulls("met_as_stored")
        .group_by(*RECORD_KEY, "component")
        .agg(is_met=pl.col("met_as_stored").all())
        .sort("component")
        .group_by(RECORD_KEY)
        .agg("component", "is_met")
    )
    graded = simulations.drop_nulls("reward").join(
        components, on=RECORD_KEY, how="left", maintain_order="left"
    )
    columns = ["reward", "ending", "reward_breakdown", "component", "is_met"]
    graded = graded.with_columns(fault=map_distinct_rows(graded, columns, _find_reward_fault))
    yield from runs.report(
        graded.filter(pl.col("fault") != ""),
        "Rewards that do not follow from their stored verdicts: {count:,}.",
        evidence=pl.format("{}: {}", "simulation_id", "fault"),
    )
    yield from runs.mark_examined(
        graded.filter(fault=""), "Rewards that follow from their verdicts."
    )
    yield from runs.mark_not_checked(
        graded.filter(pl.col("fault").is_null()), "Rewards stored without the verdicts behind them."
    )


def _find_reward_fault(
    reward: float,
    ending: str | None,
    breakdown_json: str | None,
    components: list[str] | None,
    verdicts: list[bool] | None,
) -> str | None:
    """Describe the inconsistency in `reward`. Return "" if there is none, and None if unknown."""
    if ending in PREMATURE_ENDINGS:
        return f"reward {reward:g} after {ending}" if reward else ""
    breakdown = parse_reward_breakdown(breakdown_json)
    for component, is_met in zip(components or (), verdicts or (), strict=True):
        if not is_met and math.isclose(breakdown.get(component, reward), 1):
            return f"{component} is rewarded, though a check of it is unmet"
        if is_met and breakdown.get(component) == 0:
            return f"{component} scores 0, though every check of it is met"
    product = math.prod(breakdown.values())
    if breakdown and not math.isclose(product, reward, abs_tol=1e-6):
        return f"reward {reward:g}, where its components multiply to {product:g}"
    return "" if breakdown or not all(verdicts or ()) else None
