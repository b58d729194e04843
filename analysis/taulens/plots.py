"""Figures. Each takes a result frame and an optional `ax`, returns the axes, and saves nothing."""

lazy from taulens.analyses.audit.plots import budgets as budgets
lazy from taulens.analyses.audit.plots import comparability as comparability
lazy from taulens.analyses.comparisons.plots import ablation as ablation
lazy from taulens.analyses.comparisons.plots import compare as compare
lazy from taulens.analyses.comparisons.plots import gained_and_lost as gained_and_lost
lazy from taulens.analyses.comparisons.plots import modes as modes
lazy from taulens.analyses.coverage.plots import coverage as coverage
lazy from taulens.analyses.coverage.plots import earned as earned
lazy from taulens.analyses.diagnosis.plots import breakdown as breakdown
lazy from taulens.analyses.diagnosis.plots import endings as endings
lazy from taulens.analyses.diagnosis.plots import failures as failures
lazy from taulens.analyses.diagnosis.plots import gap_breakdown as gap_breakdown
lazy from taulens.analyses.difficulty.plots import difficulty as difficulty
lazy from taulens.analyses.difficulty.plots import horizon as horizon
lazy from taulens.analyses.leaderboard.plots import leaderboard as leaderboard
lazy from taulens.analyses.leaderboard.plots import leaderboard_history as leaderboard_history
lazy from taulens.analyses.leaderboard.plots import voice_against_text as voice_against_text
lazy from taulens.analyses.scores.panel_plots import frontier as frontier
lazy from taulens.analyses.scores.panel_plots import pass_k as pass_k
lazy from taulens.analyses.scores.plots import costs as costs
lazy from taulens.analyses.scores.plots import domain_drops as domain_drops
lazy from taulens.analyses.scores.plots import scores as scores
lazy from taulens.analyses.scores.plots import task_grid as task_grid
lazy from taulens.analyses.user_errors.plots import error_impact as error_impact
lazy from taulens.analyses.user_errors.plots import user_errors as user_errors
lazy from taulens.presentation.style import venue as venue
