"""Each run's failures by termination reason and failed check."""

import polars as pl

from taulens.analyses.diagnosis.results import FAILURE_RESULT
from taulens.analyses.run_context import build_run_context
from taulens.core.queries import read_query
from taulens.core.validation import validate_arguments
from taulens.grading.domains import TRANSFER_TOOL
from taulens.grading.outcomes import NORMAL_ENDINGS
from taulens.study.scores import InfraErrors, build_infra_error_filter, select_scored_simulations
from taulens.study.study import Study


@validate_arguments
def failures(study: Study, *, infra_errors: InfraErrors = "fail") -> pl.DataFrame:
    """Count each run's failures by termination reason and by the gating components that failed.

    The component of a simulation that terminated early is `not checked`. A check outside the
    task's reward basis is never reported.

    Args:
        study: The runs to analyze.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per run, ending and component, most common first. `share` is the fraction of the
        run's failures.

    Examples:
        >>> tl.failures(study).select("run", "ending", "component", "n_simulations")
    """
    parameters = {"transfer_tool": TRANSFER_TOOL, "normal_endings": list(NORMAL_ENDINGS)}
    scored_counts = select_scored_simulations(study, infra_errors).group_by("run").len("n_scored")
    context = build_run_context(study, infra_errors, note_missing_messages=True)
    return (
        study.sql(read_query(__name__, "failure_causes"), parameters)
        .filter(build_infra_error_filter(infra_errors))
        .group_by("run", "ending", "component")
        .len("n_simulations")
        .with_columns(n_failures=pl.col("n_simulations").sum().over("run"))
        .with_columns(share=pl.col("n_simulations") / pl.col("n_failures"))
        .join(scored_counts, on="run")
        .sort("n_simulations", "ending", "component", descending=[True, False, False])
        .pipe(FAILURE_RESULT.finalize, context)
    )
