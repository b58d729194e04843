"""`review_conversations`: have a language model read a sample of conversations."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import polars as pl

from taulens.analyses.pooling.groups import partition_runs
from taulens.analyses.reviews.results import REVIEW_RESULT
from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath
from taulens.core.notes import join_notes
from taulens.core.validation import validate_arguments
from taulens.review.endpoint import Endpoint
from taulens.review.runner import ReviewPlan
from taulens.review.sampling import compute_sample_size
from taulens.study.factors import GroupBy, resolve_factors
from taulens.study.llm_reviews import select_llm_reviews
from taulens.study.study import Study
from taulens.study.tables import RECORD_KEY

_DEFAULT_FACTORS = ("domain", "mode")
_MAX_CONCURRENCY = 256


@validate_arguments
def review_conversations(
    study: Study,
    model: str | None = None,
    *,
    out: StrPath = "review.json",
    width: float = 0.2,
    size: int | Literal["all"] | None = None,
    group_by: GroupBy = None,
    seed: int = 0,
    dry_run: bool = False,
    base_url: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    budget: int | None = None,
    concurrency: int = 4,
    timeout: float = 300,
    write_batch: StrPath | None = None,
    read_batch: StrPath | None = None,
) -> pl.DataFrame:
    """Have a language model find the simulated user's errors in a random sample.

    To use the results in `user_errors` or a report, load `out` together with the runs.

    Args:
        study: The runs to sample from.
        model: The model's name at the endpoint. Without it, nothing is sent or written.
        out: The review file. If it exists, only conversations without a valid review are sent.
        width: The width of the 95% interval that each group's sample is sized for.
        size: The sample size per group, or `all`, instead of `width`.
        group_by: The factors whose combinations each get a sample. By default domain and mode.
        seed: The same seed and runs give the same sample.
        dry_run: Whether only to count the requests and their tokens.
        base_url: An OpenAI-compatible endpoint. By default OPENAI_BASE_URL, or else OpenAI. The
            key is read from OPENAI_API_KEY.
        parameters: Further fields of each request, such as `temperature`. None removes a field.
        budget: The most tokens, input and output, that this call may use.
        concurrency: The number of simultaneous requests.
        timeout: The limit for one attempt at a request, in seconds.
        write_batch: A file to write the requests to, in OpenAI's Batch format, instead of sending.
        read_batch: A file with the replies to such a batch. The sample is that of `out`.

    Returns:
        One row per group, with how much of its sample is assessed and the tokens of the rest.

    Examples:
        >>> tl.review_conversations(study, size=5, dry_run=True).select("group", "n_pending")
    """
    _validate_limits(size, budget, concurrency, timeout)
    if write_batch and (read_batch or not model):
        raise InputError("`write_batch` needs a `model`, and cannot be combined with `read_batch`.")
    path = Path(out).expanduser()
    if read_batch and not (model or path.exists()):
        raise InputError(f"`read_batch` needs the `out` of its batch, or a `model`; got {out}.")
    if write_batch and Path(write_batch).expanduser().resolve() == path.resolve():
        raise InputError("`write_batch` and `out` must be different files.")
    factors = resolve_factors(study.runs, group_by or _DEFAULT_FACTORS, "group_by")
    plan = ReviewPlan.from_study(study, path, model)
    if not (read_batch and plan.list_members().height):
        sample_size = plan.population.height if size == "all" else size
        plan.draw_samples(factors, sample_size or compute_sample_size(width), seed)
    if not dry_run:
        if read_batch:
            plan.read_replies(Path(read_batch).expanduser())
        elif write_batch:
            plan.write_requests(Path(write_batch).expanduser(), parameters or {})
        elif model:
            plan.send_requests(Endpoint(base_url, timeout), parameters or {}, concurrency, budget)
    return _summarize_samples(plan, factors)


def _validate_limits(
    size: int | str | None, budget: int | None, concurrency: int, timeout: float
) -> None:
    for name, value in (("size", size), ("budget", budget)):
        if isinstance(value, int) and value < 1:
            raise InputError(f"`{name}` must be at least 1; got {value}.")
    if not 1 <= concurrency <= _MAX_CONCURRENCY:
        raise InputError(f"`concurrency` must be from 1 to {_MAX_CONCURRENCY}; got {concurrency}.")
    if not (math.isfinite(timeout) and timeout > 0):
        raise InputError(f"`timeout` must be above 0; got {timeout}.")


def _summarize_samples(plan: ReviewPlan, factors: list[str]) -> pl.DataFrame:
    study = plan.build_reviewed_study()
    estimates = plan.estimate_pending_tokens().select(*RECORD_KEY, "estimated_tokens")
    members = select_llm_reviews(study).join(estimates, RECORD_KEY, "left", maintain_order="left")
    runs = study.runs.join(plan.population, "run", "semi", maintain_order="left")
    rows = []
    for group in partition_runs(runs.to_dicts(), factors):
        is_member = pl.col("run").is_in([run["run"] for run in group.runs])
        sample = members.filter(is_member)
        failures = sample.drop_nulls("failure").group_by("failure").len().sort("failure")
        counts = sample.select(
            pl.col("input_tokens", "output_tokens", "n_rejected").sum(),
            n_sampled=pl.len(),
            n_assessed=pl.col("is_assessed").sum(),
            n_pending=(~pl.col("is_assessed")).sum(),
            pending_input_tokens=pl.col("estimated_tokens").sum(),
        )
        rows.append(
            counts.row(0, named=True)
            | {
                "group": group.label,
                "n_simulations": plan.population.filter(is_member).height,
                "synthetic": any(run["synthetic"] for run in group.runs),
                "notes": join_notes(
                    *(f"Not assessed, {n:,}: {why}." for why, n in failures.rows())
                ),
            }
        )
    return REVIEW_RESULT.finalize(pl.DataFrame(rows, REVIEW_RESULT.dtypes))
