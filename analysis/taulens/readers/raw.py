"""Read a run as redacted Python values, including the fields that no record declares."""

from contextlib import closing
from typing import Any

import msgspec

from taulens.readers import verifiers
from taulens.readers.archives import Document, iter_documents
from taulens.readers.json_records import split_records
from taulens.readers.python_json import decode_json
from taulens.readers.secrets import Redactor, collect_strings
from taulens.readers.sources import Source


def read_raw_run(source: Source, member: str | None) -> dict[str, Any]:
    """Return a results object. The records of any other JSON format become its `simulations`.

    Args:
        source: The file to read.
        member: The run's path inside `source`, if that is an archive.
    """
    files = source.iter_contents()
    with closing(iter_documents(*next(files), files)) as documents:
        run = _decode_document(next(item for item in documents if item.member == member))
    simulations = [record for record in run["simulations"] if isinstance(record, dict)]
    redactor = Redactor()
    redactor.register_tasks(
        msgspec.json.encode([run.get("tasks"), *(record.get("task") for record in simulations)])
    )
    redactor.redact_configurations(run)
    if redactor.scan_texts(collect_strings(run, set())):
        run = redactor.redact(run)
    return run


def _decode_document(document: Document) -> dict[str, Any]:
    records: list[Any] = [
        decode_json(record.data, object, record.location)
        for record in split_records(document.data, document.path)
    ]
    related_files = {path: decode_json(data, object, path) for path, data in document.related_files}
    if [path.name for path in related_files] == [verifiers.METADATA_FILE]:
        return {"metadata": related_files.popitem()[1], "simulations": records}
    first = records[0] if len(records) == 1 and isinstance(records[0], dict) else {}
    if first.keys() >= {"frame", "trials"}:  # A leaderboard package.
        others = {path.name: content for path, content in related_files.items()}
        return first | others | {"simulations": first["trials"]}
    if "task_name" in first:  # A Harbor trial, in a job without a result of its own.
        return {"simulations": [first, *related_files.values()]}
    if "task_rewards" in first or first.keys() >= {"participants", "results"}:  # AgentBeats.
        return first | {"simulations": []}
    is_results = len(records) == 1 and (related_files or {"simulations", "tasks"} & set(records[0]))
    run: dict[str, Any] = records[0] if is_results else {"simulations": records}
    return run | {"simulations": list(related_files.values()) or run.get("simulations") or []}
