"""Counts of tool calls, their errors and their loops."""

import polars as pl

from taulens.analyses.diagnosis.results import TOOL_ERROR_RESULT, TOOL_USE_RESULT
from taulens.analyses.omissions import describe_runs_without_messages
from taulens.analyses.run_context import build_run_context
from taulens.core.queries import read_query
from taulens.core.results import ResultSchema
from taulens.core.validation import validate_arguments
from taulens.study.study import Study

LOOP_LENGTH = 5


@validate_arguments
def tool_use(study: Study) -> pl.DataFrame:
    """Count each side's tool calls, errors and loops.

    A loop is five or more consecutive calls that each repeat an earlier call and its result.

    Args:
        study: The runs to analyze.

    Returns:
        One row per run and side that made any call.

    Examples:
        >>> tl.tool_use(study).select("run", "side", "n_calls", "error_rate")
    """
    return _finalize_counts(_count_calls(study, per_tool=False), TOOL_USE_RESULT, study)


@validate_arguments
def tool_errors(study: Study) -> pl.DataFrame:
    """Count the calls, errors and loops of each tool that failed or was called in a loop.

    Args:
        study: The runs to analyze.

    Returns:
        One row per run, side and such tool, with each side's most errors first.

    Examples:
        >>> tl.tool_errors(study).select("run", "tool", "n_errors", "n_looping_calls")
    """
    has_errors_or_loops = (pl.col("n_errors") > 0) | (pl.col("n_looping_calls") > 0)
    counts = _count_calls(study, per_tool=True).filter(has_errors_or_loops)
    return _finalize_counts(counts, TOOL_ERROR_RESULT, study)


def _count_calls(study: Study, *, per_tool: bool) -> pl.DataFrame:
    query = read_query(__name__, "tool_use")
    parameters = {"per_tool": per_tool, "loop_length": LOOP_LENGTH}
    return pl.concat(batch.sql(query, parameters) for batch in study.iter_batches())


def _finalize_counts(counts: pl.DataFrame, schema: ResultSchema, study: Study) -> pl.DataFrame:
    context = build_run_context(study, note_missing_messages=True)
    return schema.finalize(counts, context, notes=describe_runs_without_messages(study))
