"""Scores, ablations and reports from raw τ²-bench runs."""

lazy import pkgutil as _pkgutil
lazy from importlib import metadata as _metadata

from taulens.core.errors import InputError as InputError
from taulens.core.errors import TaulensError as TaulensError
from taulens.core.errors import TaulensWarning as TaulensWarning
lazy from taulens import findings as findings
lazy from taulens import layouts as layouts
lazy from taulens import plots as plots
lazy from taulens.analyses.audit.budgets import budgets as budgets
lazy from taulens.analyses.audit.comparability import comparability as comparability
lazy from taulens.analyses.audit.diff import diff as diff
lazy from taulens.analyses.audit.identity import identity as identity
lazy from taulens.analyses.audit.runner import audit as audit
lazy from taulens.analyses.benchmarks.scores import (
    estimate_benchmark_scores as estimate_benchmark_scores,
)
lazy from taulens.analyses.causes.rates import diagnose_failures as diagnose_failures
lazy from taulens.analyses.causes.rates import split_gaps_by_cause as split_gaps_by_cause
lazy from taulens.analyses.comparisons.coordination import coordination as coordination
lazy from taulens.analyses.comparisons.gaps import ablation as ablation
lazy from taulens.analyses.comparisons.gaps import compare as compare
lazy from taulens.analyses.comparisons.gaps import gaps as gaps
lazy from taulens.analyses.comparisons.matching import mode_pairs as mode_pairs
lazy from taulens.analyses.comparisons.matching import run_pairs as run_pairs
lazy from taulens.analyses.comparisons.pairing import Pairing as Pairing
lazy from taulens.analyses.comparisons.power import power as power
lazy from taulens.analyses.comparisons.task_gaps import task_gaps as task_gaps
lazy from taulens.analyses.coverage.criteria import coverage as coverage
lazy from taulens.analyses.coverage.criteria import weak_checks as weak_checks
lazy from taulens.analyses.coverage.earned import earned as earned
lazy from taulens.analyses.coverage.earned import earned_gaps as earned_gaps
lazy from taulens.analyses.coverage.idle_passes import idle_passes as idle_passes
lazy from taulens.analyses.coverage.task_signal import task_signal as task_signal
lazy from taulens.analyses.coverage.tools import tool_types as tool_types
lazy from taulens.analyses.coverage.unreached import unreached as unreached
lazy from taulens.analyses.detections.rates import run_detectors as run_detectors
lazy from taulens.analyses.diagnosis.breakdown import breakdown as breakdown
lazy from taulens.analyses.diagnosis.breakdown import gap_breakdown as gap_breakdown
lazy from taulens.analyses.diagnosis.endings import endings as endings
lazy from taulens.analyses.diagnosis.failures import failures as failures
lazy from taulens.analyses.diagnosis.tool_use import tool_errors as tool_errors
lazy from taulens.analyses.diagnosis.tool_use import tool_use as tool_use
lazy from taulens.analyses.difficulty.bins import difficulty as difficulty
lazy from taulens.analyses.difficulty.horizon import horizon as horizon
lazy from taulens.analyses.difficulty.horizon import steepening as steepening
lazy from taulens.analyses.leaderboard.ranking import leaderboard as leaderboard
lazy from taulens.analyses.pooling.frames import estimate_difference as estimate_difference
lazy from taulens.analyses.pooling.frames import estimate_mean as estimate_mean
lazy from taulens.analyses.replays.execution import replay_runs as replay_runs
lazy from taulens.analyses.replays.summary import summarize_replays as summarize_replays
lazy from taulens.analyses.reviews.execution import review_conversations as review_conversations
lazy from taulens.analyses.reviews.responsibility import (
    attribute_failures as attribute_failures,
)
lazy from taulens.analyses.scores.costs import costs as costs
lazy from taulens.analyses.scores.domain_drops import domain_drops as domain_drops
lazy from taulens.analyses.scores.flaky_tasks import flaky_tasks as flaky_tasks
lazy from taulens.analyses.scores.frontier import frontier as frontier
lazy from taulens.analyses.scores.published import published as published
lazy from taulens.analyses.scores.reliability import reliability as reliability
lazy from taulens.analyses.scores.summary import summary as summary
lazy from taulens.analyses.scores.task_grid import task_grid as task_grid
lazy from taulens.analyses.subgroups.search import find_subgroups as find_subgroups
lazy from taulens.analyses.transcripts.display import show as show
lazy from taulens.analyses.transcripts.export import export_conversations as export_conversations
lazy from taulens.analyses.trends.trend import estimate_trend as estimate_trend
lazy from taulens.analyses.user_errors.agreement import agreement as agreement
lazy from taulens.analyses.user_errors.correction import corrected_rate as corrected_rate
lazy from taulens.analyses.user_errors.impact import error_gaps as error_gaps
lazy from taulens.analyses.user_errors.impact import error_impact as error_impact
lazy from taulens.analyses.user_errors.label_files import write_label_sample as write_label_sample
lazy from taulens.analyses.user_errors.rates import user_errors as user_errors
lazy from taulens.analyses.user_errors.sampling import label_sample as label_sample
lazy from taulens.detection.custom import register_detector as register_detector
lazy from taulens.readers.paper_runs import fetch_paper as fetch_paper
lazy from taulens.report.build import build_report as build_report
lazy from taulens.report.build import build_reports as build_reports
lazy from taulens.report.page import Page as Page
lazy from taulens.report.verify import verify as verify
lazy from taulens.store.eviction import cache_usage as cache_usage
lazy from taulens.store.eviction import clear_cache as clear_cache
lazy from taulens.study.domain_manifest import write_manifest as write_manifest
lazy from taulens.study.load import load as load
lazy from taulens.study.scores import task_scores as task_scores
lazy from taulens.study.study import Study as Study
lazy from taulens.study.table_reference import tables as tables


def __dir__() -> list[str]:
    """List the public names, without the internal packages that importing adds as attributes."""
    package_names = {module.name for module in _pkgutil.iter_modules(__path__) if module.ispkg}
    return sorted(globals().keys() - package_names)


def __getattr__(name: str) -> str:
    if name == "__version__":
        return _metadata.version("taulens")
    raise AttributeError(f"module 'taulens' has no attribute {name!r}")
