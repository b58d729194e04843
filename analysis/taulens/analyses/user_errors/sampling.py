"""Draw a stratified sample of conversations to label."""

import hashlib
import math
from random import Random
from typing import Literal

import polars as pl

from taulens.analyses.user_errors.results import LABEL_INPUT_COLUMNS, LABEL_SAMPLE_RESULT
from taulens.core.errors import InputError
from taulens.core.validation import validate_arguments
from taulens.detection.registry import DETECTORS, apply_detector
from taulens.detection.simulations import select_user_simulations
from taulens.detection.verdicts import compute_verdicts
from taulens.study.llm_reviews import select_llm_reviews
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

_MIN_STRATUM_SAMPLE = 2


@validate_arguments
def label_sample(
    study: Study,
    *,
    size: int = 60,
    seed: int | None = 0,
    by: Literal["rules", "review", "llm_review"] = "rules",
) -> pl.DataFrame:
    """Draw conversations to label, stratified by a source's verdict.

    Args:
        study: The runs to sample from.
        size: The number of conversations, at least two per stratum.
        seed: The same seed and runs give the same sample. None gives a random one.
        by: The source whose verdicts define the strata: error, clean and not assessed. With
            `llm_review`, `size` conversations are drawn from each sample that the model reviewed.

    Returns:
        One row per conversation, with the columns of a label file. The order is random, so that
        any prefix is a random sample too. `corrected_rate` needs the column `draw`.

    Examples:
        >>> tl.label_sample(study, size=20).select("run", "simulation_id", "draw")
    """
    output = apply_detector(study, DETECTORS[by])
    population = (
        select_sampling_population(study)
        .join(compute_verdicts(output.assessments, output.detections), SIMULATION_KEY, "left")
        .sort("simulation_id", "run")
    )
    if population.is_empty():
        raise InputError("Nothing to label: no run has a conversation with a simulated user.")
    random = Random(seed)
    parts = _list_reviewed_samples(study, population) if by == "llm_review" else [(population, "")]
    sample = pl.concat(_draw_strata(rows, suffix, size, seed, random) for rows, suffix in parts)
    return (
        sample[random.sample(range(sample.height), sample.height)]
        .with_columns(pl.lit(None).alias(column.name) for column in LABEL_INPUT_COLUMNS)
        .pipe(LABEL_SAMPLE_RESULT.finalize)
    )


def _list_reviewed_samples(
    study: Study, population: pl.DataFrame
) -> list[tuple[pl.DataFrame, str]]:
    """Return the assessed rows of each sample, with the suffix that records its population."""
    members = select_llm_reviews(study).filter("is_assessed").unique(SIMULATION_KEY, keep="first")
    if members.is_empty():
        raise InputError("by='llm_review' needs a file of `taulens review` among the paths.")
    rows = population.join(
        members.select(*SIMULATION_KEY, "sample", "weight"), SIMULATION_KEY, maintain_order="left"
    ).with_columns(pl.col("total") > 0)
    return [
        (part, f"-from-{round(part['weight'].sum())}")
        for part in rows.sort("sample", maintain_order=True).partition_by("sample")
    ]


def _draw_strata(
    population: pl.DataFrame, suffix: str, size: int, seed: int | None, random: Random
) -> pl.DataFrame:
    strata = population.partition_by("total")
    if size < (min_size := _MIN_STRATUM_SAMPLE * len(strata)):
        raise InputError(
            f"The sample `size` must be at least {min_size} for these runs; got {size}."
        )
    random.shuffle(strata)  # A stratum's letter must not reveal its verdict to the labeller.
    identity = ascii([seed, size, *(stratum["simulation_id"].to_list() for stratum in strata)])
    sample_id = hashlib.sha256(identity.encode()).hexdigest()[:6]
    counts = _allocate_sample([stratum.height for stratum in strata], size)
    return pl.concat(
        stratum[random.sample(range(stratum.height), count)].with_columns(
            draw=pl.lit(f"s{sample_id}-{letter}-{stratum.height}-of-{population.height}{suffix}")
        )
        for letter, stratum, count in zip("abc", strata, counts, strict=False)
    )


def select_sampling_population(study: Study) -> pl.DataFrame:
    """Return the keys of the simulations that have a simulated user and stored messages."""
    return select_user_simulations(study).filter(pl.col("n_messages") > 0).select(SIMULATION_KEY)


def _allocate_sample(stratum_sizes: list[int], sample_size: int) -> list[int]:
    """Allocate by the square root of `stratum_sizes`, which oversamples the few flagged rows."""
    counts = [min(size, _MIN_STRATUM_SAMPLE) for size in stratum_sizes]
    for _ in range(min(sample_size, sum(stratum_sizes)) - sum(counts)):
        indexes = [index for index, size in enumerate(stratum_sizes) if counts[index] < size]
        counts[min(indexes, key=lambda index: counts[index] / math.sqrt(stratum_sizes[index]))] += 1
    return counts
