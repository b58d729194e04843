"""Errors, formatting, file access, notes and result schemas, which every layer may use."""
