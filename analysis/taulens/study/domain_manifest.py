"""Write a domain directory's `manifest.json`."""

import json
from pathlib import Path
from typing import Any

from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath, write_atomically
from taulens.core.validation import validate_arguments
from taulens.readers.domain_directory import DomainDirectory
from taulens.readers.python_json import decode_json
from taulens.readers.tables import read_bytes


@validate_arguments
def write_manifest(domain: StrPath, *, replace: bool = False) -> Path:
    """Write the task count and file hashes of a domain directory, for `audit` to verify.

    Args:
        domain: The domain directory.
        replace: Whether to update an existing manifest. Its other keys are kept.

    Returns:
        The path of `manifest.json`.
    """
    directory = DomainDirectory.from_path(Path(domain).expanduser())
    path = directory.manifest_path
    if not directory.path.is_dir():
        raise InputError(f"{domain}: no such directory.")
    content: dict[str, Any] = {}
    if path.exists():
        if not replace:
            raise InputError(f"{path} exists. Pass replace=True (--replace) to update its hashes.")
        content = decode_json(read_bytes(path), dict[str, Any], path)
    content |= {"task_count": len(directory.read_tasks()), "files": directory.hash_files()}
    text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    try:
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}).") from None
    return path
