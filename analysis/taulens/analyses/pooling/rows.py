"""Complete the rows of a pooled result: adjusted p-values, and the other rule for errors."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from taulens.analyses.pooling.measures import compute_measure
from taulens.analyses.pooling.task_values import Member, pool_task_values
from taulens.core.formatting import format_percent, format_percentage_points
from taulens.stats.paired import adjust_holm
from taulens.study.scores import InfraErrors, get_other_rule
from taulens.study.study import Study

type Row = dict[str, Any]


def adjust_rows(rows: Sequence[Row]) -> Sequence[Row]:
    """Set Holm's `p_adjusted` and `n_tests`, with the rows of each k as one family."""
    families = defaultdict(list)
    for row in rows:
        families[row["k"]].append(row)
    for family in families.values():
        adjusted = adjust_holm([row.get("p_value", np.nan) for row in family])
        test_count = int(np.isfinite(adjusted).sum())
        for row, p_adjusted in zip(family, adjusted, strict=True):
            row |= {"p_adjusted": float(p_adjusted), "n_tests": test_count}
    return rows


def attach_other_rule(
    rows: Sequence[Row],
    study: Study,
    members: Sequence[Member],
    infra_errors: InfraErrors,
    coefficients: Sequence[float] = (1,),
    noun: str = "gap",
) -> None:
    """Set `estimate_other_rule` and a note, in the groups that have infrastructure errors."""
    affected_runs = set(study.simulations["run"].filter(study.simulations["infra_error"]).unique())
    if not affected_runs:
        return
    affected = {member.group for member in members if member.run in affected_runs}
    measure = compute_measure(study, None, get_other_rule(infra_errors))
    pooled = pool_task_values((member for member in members if member.group in affected), measure)
    rule = "dropped" if infra_errors == "fail" else "as failures"
    for row in (row for row in rows if "estimate" in row):
        for values in pooled[row["group"]][None]:
            if values.k == row["k"] and values.has_every_stratum:
                row["estimate_other_rule"] = estimate = values.compute_mean(coefficients)
                claim = f"pass^{values.k} is {format_percent(estimate)}"
                if len(coefficients) > 1:
                    claim = f"the {noun} is {format_percentage_points(estimate)}"
                row["notes"] = f"With infrastructure errors {rule}, {claim}."
