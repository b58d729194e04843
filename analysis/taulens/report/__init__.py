"""Execute the notebooks, render them as one HTML page, and verify the result."""

WARNING_MIME_TYPE = "text/vnd.taulens.warning"
"""The type of the output in which a kernel sends a `TaulensWarning` to its client."""
