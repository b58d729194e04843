"""Each run's simulations by termination reason."""

import polars as pl

from taulens.analyses.diagnosis.results import ENDING_RESULT
from taulens.analyses.run_context import build_run_context
from taulens.core.validation import validate_arguments
from taulens.study.study import Study

HAS_ALL_ENDINGS = pl.col("share").sum().over("run") > 1 - 1e-9
"""False in the rows of a run of which a user has filtered out some endings."""
RUN_SIZE = (pl.col("n_simulations") / pl.col("share")).round().cast(pl.Int64)
"""The simulations of a row's run, which filtering does not change."""


@validate_arguments
def endings(study: Study) -> pl.DataFrame:
    """Count each run's simulations by termination reason.

    Args:
        study: The runs to analyze.

    Returns:
        One row per run and termination reason, most common first.

    Examples:
        >>> tl.endings(study).select("run", "ending", "n_simulations", "share")
    """
    share = pl.col("n_simulations") / pl.col("n_simulations").sum().over("run")
    counts = count_endings(study).with_columns(share=share)
    return ENDING_RESULT.finalize(counts, build_run_context(study))


def count_endings(study: Study) -> pl.DataFrame:
    """Return `n_simulations` by `run` and `ending`, in descending order."""
    return (
        study.simulations.group_by("run", "ending")
        .len("n_simulations")
        .sort("n_simulations", "ending", descending=[True, False])
    )
