"""Table writers, figure primitives and LaTeX macros, for any result."""
