"""Findings about subgroups."""

import polars as pl

from taulens.analyses.pooling.tables import describe_measure, format_change, format_estimate
from taulens.analyses.subgroups.results import SUBGROUP_RESULT
from taulens.analyses.subgroups.tables import select_strongest
from taulens.core.formatting import format_count, format_p_value
from taulens.core.row_names import format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Row
from taulens.stats import ALPHA

_RELATIVE_CLAUSES = {
    "setup_function": "whose initial state is set up by",
    "gold_tool": "whose gold actions include",
    "issue": "that have the issue",
}


@accepts(SUBGROUP_RESULT, requires="all")
def subgroups(frame: pl.DataFrame) -> list[str]:
    """Describe the strongest split of each pair or group, where it is significant.

    Args:
        frame: A result of `find_subgroups`.

    Returns:
        One finding per such split, in the order of `frame`. Empty if there is none.
    """
    strongest = select_strongest(frame, 1).filter(pl.col("p_adjusted") < ALPHA)
    sentences: list[str] = []
    for row in strongest.to_dicts():
        test = f"adjusted p = {format_p_value(row['p_adjusted'])}"
        searches = f" in each of {row['n_tests']} comparisons" if row["n_tests"] > 1 else ""
        caveat = (
            " This is an association: the tasks may differ in other ways too. p allows for the "
            f"search of {format_count(row['n_splits'], 'split')}{searches}."
        )
        claim = _describe_split(row, describe_measure(frame, 1))
        sentences.append(f"{claim} ({test})." + ("" if sentences else caveat))
    return sentences


def _describe_split(row: Row, measure: str) -> str:
    task_count, other_count = row["n_tasks"], row["n_complement_tasks"]
    total = task_count * row["estimate"] + other_count * row["complement_estimate"]
    tasks = f"the {task_count:,} tasks {_describe_feature(row)}"
    claim = f"the gap in {measure} differs for {tasks}"
    # The gap over several domains weights them equally, so `total` need not have its sign.
    has_one_domain = ", " not in row["domains"]
    if has_one_domain and total * row["complement_estimate"] <= 0 < total * row["estimate"]:
        claim = f"the net {'rise' if total > 0 else 'fall'} in {measure} lies wholly in {tasks}"
    return (
        f"For {format_run_name(row)}, {claim}. It is {format_estimate(row, format_change)} there, "
        f"and {format_estimate(row, format_change, 'complement_')} on the other {other_count:,}"
    )


def _describe_feature(row: Row) -> str:
    # An equivalent such as set_user_location(abroad=true) says more than the function's name.
    equivalents = row["equivalent_features"].splitlines()
    feature = next((f for f in equivalents if f.startswith(f"{row['feature']}(")), row["feature"])
    name, _, value = feature.partition("=")
    return f"{_RELATIVE_CLAUSES[name]} {value}" if name in _RELATIVE_CLAUSES else f"with {feature}"
