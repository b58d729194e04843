"""Say why each conversation failed, from its calls and its stored checks."""
