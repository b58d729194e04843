"""The tools that tasks require and that runs call, and their types."""

import polars as pl

from taulens.analyses.coverage.results import TOOL_TYPE_RESULT
from taulens.core.queries import read_query
from taulens.core.validation import validate_arguments
from taulens.grading.domains import DISPATCHERS, get_builtin_tool_types, normalize_name
from taulens.study.signals import parse_criteria
from taulens.study.study import Study
from taulens.study.task_sets import ALL_SPLITS, TaskSet, list_task_sets


@validate_arguments
def tool_types(study: Study) -> pl.DataFrame:
    """List every tool that is declared, required or called, and whether it changes state.

    Args:
        study: The runs and domain directories.

    Returns:
        One row per domain and tool, with the tools of unknown type first. As CSV, with each empty
        `mutates_state` set to true or false, it is a valid `tool-types.csv`.

    Examples:
        >>> tl.tool_types(study).filter(pl.col("mutates_state").is_null())
    """
    successful_calls = list_run_tools(study).filter("succeeded")
    tools_by_domain: dict[str, set[str]] = {}
    for task_set in list_task_sets(study, ALL_SPLITS if study.artifacts.domains else None):
        called_tools = successful_calls.filter(pl.col("run").is_in(task_set.runs))["name"]
        tools = tools_by_domain.setdefault(task_set.domain, set())
        tools.update(collect_gold_tools(task_set), called_tools)
    rows = []
    for domain, tools in tools_by_domain.items():
        spellings = {
            normalize_name(t): t for t in sorted({*tools, *get_builtin_tool_types(domain)})
        }
        types = {
            spellings.get(normalize_name(tool), tool): (writes, source)
            for source, source_types in study.options.tool_types.group_by_source(domain).items()
            for tool, writes in source_types.items()
        }
        rows += [(domain, tool, *types.get(tool, (None, None))) for tool in {*tools, *types}]
    return (
        pl.DataFrame(rows, TOOL_TYPE_RESULT.dtypes, orient="row")
        .sort(pl.col("mutates_state").is_not_null(), "domain", "tool")
        .pipe(TOOL_TYPE_RESULT.finalize)
    )


def query_called_tools(study: Study) -> pl.DataFrame:
    """List the tools that each simulation called. See `called_tools.sql`."""
    parameters = {"dispatchers": list(DISPATCHERS), "name_arguments": list(DISPATCHERS.values())}
    return study.sql(read_query(__name__, "called_tools"), parameters)


def list_run_tools(study: Study) -> pl.DataFrame:
    """List the distinct values of `run`, `name` and `succeeded` among the called tools."""
    if study.runs.is_empty():
        return pl.DataFrame(schema={"run": pl.String, "name": pl.String, "succeeded": pl.Boolean})
    return pl.concat(
        query_called_tools(batch)["run", "name", "succeeded"].unique()
        for batch in study.iter_batches(split_runs=True)
    )


def collect_gold_tools(task_set: TaskSet) -> set[str]:
    """Return the tools of all gold actions, including those that are called by a dispatcher."""
    all_criteria = filter(None, map(parse_criteria, task_set.tasks["criteria"].unique()))
    actions = [action for criteria in all_criteria for action in criteria.actions or ()]
    dispatched = (a.arguments.get(DISPATCHERS[a.name]) for a in actions if a.name in DISPATCHERS)
    return {a.name for a in actions} | {name for name in dispatched if isinstance(name, str)}
