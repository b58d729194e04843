"""The leaderboard command."""

from taulens.commands.declaration import AnalysisCommand, Section

COMMANDS = (
    AnalysisCommand(
        "leaderboard",
        Section.AUDIT,
        "Rank the claims of submission directories.",
        layouts=["leaderboard"],
        requires_runs=False,
    ),
)
