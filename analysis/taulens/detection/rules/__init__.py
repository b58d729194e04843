"""The built-in rules for errors of the simulated user."""
