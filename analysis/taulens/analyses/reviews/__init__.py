"""Reviews by a language model, and who they hold responsible for each failure."""
