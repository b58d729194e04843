"""τ²-bench semantics: tasks, modes, outcomes, action matching and releases."""
