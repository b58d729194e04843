"""The LLM reviewer of the simulated user. No other code calls a model."""
