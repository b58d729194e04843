"""Rank the scores that leaderboard submissions claim."""
