"""The columns that many results share."""

import polars as pl

from taulens.core.results import Column, Unit

ESTIMATE_NAMES = ("estimate", "conf_low", "conf_high")
PASS_K = "pass^k"
"""The `metric` of a score."""


def declare_count(name: str, description: str, macro: str | None = None) -> Column:
    return Column(name, pl.Int64, description, Unit.COUNT, macro)


def declare_estimate(description: str, unit: Unit = Unit.FRACTION) -> tuple[Column, Column, Column]:
    """Declare `estimate`, which is required, with `conf_low` and `conf_high`."""
    return (
        Column("estimate", pl.Float64, description, unit, macro="", is_required=True),
        Column("conf_low", pl.Float64, "Lower bound of the 95% interval.", unit, macro="low"),
        Column("conf_high", pl.Float64, "Upper bound of the 95% interval.", unit, macro="high"),
    )


def declare_with_bounds(
    name: str, description: str, unit: Unit, *, has_macros: bool = False
) -> list[Column]:
    """Declare `name` with `name_low` and `name_high`, the bounds of its 95% interval."""
    return [
        Column(name, pl.Float64, description, unit, macro="" if has_macros else None),
        *(
            Column(
                f"{name}_{suffix}",
                pl.Float64,
                f"{bound} bound of the 95% interval of `{name}`.",
                unit,
                macro=suffix if has_macros else None,
            )
            for suffix, bound in (("low", "Lower"), ("high", "Upper"))
        ),
    ]


def _declare_factor(
    name: str, dtype: type[pl.DataType], description: str, default: pl.Expr | None
) -> Column:
    return Column(name, dtype, description, default=default, is_displayed=False)


RUN = Column("run", pl.String, "The run's label. In a pair, that of the arm.")
BASELINE_RUN = Column("baseline_run", pl.String, "The label of the pair's baseline.")
AGENT = _declare_factor("agent", pl.String, "The agent's model.", pl.col("run"))
AGENT_LABEL = _declare_factor("agent_label", pl.String, "Its short name.", pl.col("agent"))
AGENT_VARIANT = _declare_factor(
    "agent_variant",
    pl.String,
    "That name, with the factors that vary among its runs.",
    pl.col("agent_label"),
)
AGENT_ORDER = _declare_factor(
    "agent_order", pl.Int64, "The index of the agent's color.", pl.col("agent").rank("dense") - 1
)
DOMAIN = _declare_factor("domain", pl.String, "The run's domain.", pl.lit(""))
MODE = _declare_factor("mode", pl.String, "The run's mode.", None)
BASELINE_MODE = _declare_factor("baseline_mode", pl.String, "The baseline's mode.", None)
PARTIAL = _declare_factor(
    "partial", pl.Boolean, "Whether planned simulations are missing.", pl.lit(False)
)
SUBSET = _declare_factor(
    "subset", pl.Boolean, "Whether the tasks are part of a known set.", pl.lit(False)
)
OUTCOME_SELECTION = _declare_factor(
    "outcome_selection",
    pl.String,
    "`rerun` for a rerun of failures, `merged` if one is included.",
    None,
)
SYNTHETIC = _declare_factor(
    "synthetic", pl.Boolean, "Whether the data is generated.", pl.lit(False)
)
RUN_COLUMNS = (
    RUN,
    AGENT,
    AGENT_LABEL,
    AGENT_VARIANT,
    AGENT_ORDER,
    DOMAIN,
    MODE,
    PARTIAL,
    SUBSET,
    OUTCOME_SELECTION,
    SYNTHETIC,
)
"""What `ResultSchema.finalize` attaches from the context of a run."""
PAIR_COLUMNS = (BASELINE_RUN, BASELINE_MODE, *RUN_COLUMNS)
"""The same for a pair. Its marks are set if either run has them."""

K = Column("k", pl.Int64, "The k of pass^k.")
TASK_ID = Column("task_id", pl.String, "The task's id.")
N_TASKS = declare_count("n_tasks", "The tasks that the estimate is based on.", macro="tasks")
P_VALUE = Column("p_value", pl.Float64, "The two-sided p-value.", Unit.P_VALUE)
P_ADJUSTED = Column(
    "p_adjusted", pl.Float64, "p after Holm's adjustment for `n_tests`.", Unit.P_VALUE, macro="p"
)
N_TESTS = declare_count("n_tests", "The size of the family of tests.")
FLOOR_COLUMNS = (
    Column(
        "floor", pl.Float64, "What a do-nothing agent scores. Null if undetermined.", Unit.FRACTION
    ),
    Column("floor_low", pl.Float64, "That score, counting only certain passes.", Unit.FRACTION),
    Column(
        "floor_high",
        pl.Float64,
        "That score, if judged and undetermined tasks pass.",
        Unit.FRACTION,
    ),
    Column(
        "transfer_floor", pl.Float64, "What an agent that always transfers scores.", Unit.FRACTION
    ),
)
CONFOUNDS = _declare_factor(
    "confounds", pl.String, "The pair's other differences, one per line.", pl.lit("")
)
NOTES = _declare_factor("notes", pl.String, "Caveats, one per line.", pl.lit(""))
