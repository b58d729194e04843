"""Whether stored verdicts and tool results hold when their conversations are replayed."""
