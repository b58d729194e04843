"""The turns of conversations, as transcripts and reviews show them."""

import polars as pl

from taulens.core.queries import read_query
from taulens.study.study import Study


def query_turns(study: Study) -> pl.DataFrame:
    """Return one row per message of `study`. See `turns.sql`."""
    return study.sql(read_query(__name__, "turns"))
