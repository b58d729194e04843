"""Decode to typed records any JSON that Python's `json` module accepts."""

import json
import re
from pathlib import Path

import msgspec

from taulens.core.errors import InputError

_PARTIAL_TOKEN = re.compile(r"[\w.+\\-]{1,12}")


class SchemaError(InputError):
    """The JSON is valid, but does not match the expected type."""


def decode_json[T](data: bytes, target_type: type[T], path: Path | str) -> T:
    """Decode as leniently as tau2 does: 4.0 and "4" are both accepted as the integer 4."""
    try:
        try:
            return msgspec.json.decode(data, type=target_type, strict=False)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError, UnicodeDecodeError:
            return msgspec.json.decode(_normalize_json(data, path), type=target_type, strict=False)
    except msgspec.ValidationError as error:
        raise SchemaError(f"{path}: {error}.") from None
    except RecursionError:
        raise InputError(f"{path}: the JSON is nested too deeply to read.") from None


def _normalize_json(data: bytes, path: Path | str) -> str:
    """Rewrite what msgspec rejects: NaN and Infinity become null, a lone surrogate U+FFFD."""
    try:
        value = json.loads(bytes(data), parse_constant=lambda _: None)
    except (UnicodeDecodeError, json.JSONDecodeError) as error:
        raise InputError(f"{path}: {_describe_error(error, len(data))}") from None
    except ValueError as error:
        raise InputError(f"{path}: invalid JSON ({str(error).partition(':')[0]}).") from None
    text = json.dumps(value, ensure_ascii=False)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _describe_error(error: UnicodeDecodeError | json.JSONDecodeError, size: int) -> str:
    if isinstance(error, UnicodeDecodeError):
        if error.end < size:
            return f"byte {error.start:,} is not UTF-8 text ({error.reason})."
    elif not error.msg.startswith("Unterminated") and not _is_truncated_token(error):
        return f"invalid JSON at line {error.lineno:,}, column {error.colno:,} ({error.msg})."
    return (
        f"unexpected end of file after {size:,} bytes. If the run is still being written, wait for "
        "it to finish."
    )


def _is_truncated_token(error: json.JSONDecodeError) -> bool:
    """Return whether only part of a number, literal or escape follows the error."""
    remainder = error.doc[error.pos :].strip()
    return not remainder or (
        error.pos > 0 and error.msg != "Extra data" and bool(_PARTIAL_TOKEN.fullmatch(remainder))
    )
