"""The schemas of the two tables that every detector produces."""

import polars as pl

from taulens.core.columns import RUN, TASK_ID
from taulens.core.results import Column, ResultSchema

SIMULATION_ID = Column("simulation_id", pl.String, "The simulation's id.", is_required=True)
SOURCE = Column(
    "source", pl.String, "The detector, such as `rules`, `llm_review` or `detector:NAME`."
)
RATER = Column("rater", pl.String, "The source, the reviewing model or the labeller in lower case.")
ERROR_KIND = Column(
    "kind", pl.String, "The kind of error. For a review, its tags, separated by `, `."
)
ACTOR = Column("actor", pl.String, "Whose error it is: `user`, `agent`, or `record` in a replay.")
ERROR_COLUMNS = (
    Column(
        "severity",
        pl.String,
        "`minor`, `critical_hindered` (or `critical`) or `critical_helped`. Null if not stated.",
    ),
    Column("turn", pl.Int64, "The index of the message, from 0. Null if not stated."),
    Column("evidence", pl.String, "The rule's quotation, review's reasoning or label's note."),
)

ASSESSMENTS_RESULT = ResultSchema(
    "assessments",
    "Who assessed which simulation for which kind of error",
    keys=("run", "simulation_id", "source", "rater", "kind"),
    columns=(
        RUN,
        SIMULATION_ID,
        TASK_ID,
        SOURCE,
        RATER,
        Column("labeller", pl.String, "How notes credit a labeller or a reviewing model."),
        ACTOR,
        Column("kind", pl.String, "The kind of error that was assessed. Null for every kind."),
    ),
)
DETECTIONS_RESULT = ResultSchema(
    "detections",
    "The errors that the detectors found",
    keys=(),
    columns=(
        RUN.replace(is_required=True),
        SIMULATION_ID,
        TASK_ID,
        SOURCE,
        RATER,
        ERROR_KIND,
        ACTOR,
        *ERROR_COLUMNS,
    ),
)
