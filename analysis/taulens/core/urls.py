"""Remove credentials from the URLs that a user gives."""

import re

# `Path` collapses "://" to ":/". A password may contain "/", but a port is followed by one.
_LOGIN = re.compile(r"(\b[a-z][a-z0-9+]+://?)(?:[^\s/:@]*:(?!\d+/)\S*|[^\s/]*)@", re.IGNORECASE)
_QUERY = re.compile(
    r"""(\b[a-z][a-z0-9+]+://?[^\s?#]*)[?#]\S*?(?=[.,:)'"]*(?:\s|$))""", re.IGNORECASE
)


def strip_url_credentials(text: str) -> str:
    """Remove the login, query and fragment of every URL in `text`."""
    return _QUERY.sub(r"\1", _LOGIN.sub(r"\1", text))
