"""Select the simulations in which a simulated user can make an error."""

import polars as pl

from taulens.grading.modes import MODES, is_solo
from taulens.study.study import Study

HAS_SIMULATED_USER = pl.col("mode").is_in([mode for mode in MODES if not is_solo(mode)])


def select_user_simulations(study: Study) -> pl.DataFrame:
    """Exclude solo runs, and infrastructure errors, for which tau2 stores no conversation."""
    runs = study.runs.filter(HAS_SIMULATED_USER).select("run")
    return runs.join(study.simulations.remove("infra_error"), on="run", maintain_order="left_right")
