"""Check the text of a domain directory: task ids, authoring notes and leaked answers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from taulens.analyses.audit.checks import Scope, register_check
from taulens.analyses.audit.differences import DATABASE_NAMES
from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import Examined, Finding, Outcome
from taulens.core.formatting import format_count, format_list
from taulens.grading.tasks import Task
from taulens.study.domain_snapshot import DirectorySnapshot

_AUTHORING_MARKER = re.compile(
    r"(?<![A-Za-z0-9_])(?:TODO|FIXME|TBD)(?![A-Za-z0-9_])|<!--|(?i:[\[(]internal(?: note)?[\]):]"
    r"|\bnote to (?:self|authors?|annotators?|reviewers?)|\b(?:author|annotator|"
    r"reviewer)(?:'s)? note"
    r"|\bgold(?:en)? (?:action|answer)|\bground.truth|\bexpected (?:answer|action)s?:|"
    r"\breward_basis"
    r"|\bcommunicate_info|\blorem ipsum)|出题|标准答案|内部备注|待补充|测试点|考点"
)
_TELECOM_TASK_ID = re.compile(r"\[(\w+)\](.+)\[PERSONA:(\w+)\]")
_MIN_ANSWER_BYTES = 3


@register_check(
    "slug-collision",
    "error",
    Scope.DOMAIN,
    "One of the tasks hides the other wherever slugs are used as ids.",
)
def check_slugs(inputs: AuditInputs) -> Iterator[Outcome]:
    for snapshot in inputs.domains:
        ids_by_slug = defaultdict(list)
        for task_id in snapshot.tasks.rows:
            if match := _TELECOM_TASK_ID.fullmatch(task_id):
                intent, issues, persona = match.groups()
                suffix = [] if persona == "None" else [persona.lower()]
                ids_by_slug["__".join([intent, *issues.split("|"), *suffix])].append(task_id)
        if ids_by_slug:
            yield Examined(snapshot.path)
        lines = [f"{slug}: {format_list(ids)}" for slug, ids in ids_by_slug.items() if len(ids) > 1]
        if lines:
            message = f"Slugs that several tasks share: {len(lines):,}."
            yield Finding(snapshot.path, message, len(lines), evidence=lines)


@register_check(
    "authoring-marker",
    "warning",
    Scope.DOMAIN,
    "A model can read a note that was meant for the authors.",
)
def check_authoring_markers(inputs: AuditInputs) -> Iterator[Outcome]:
    for snapshot in inputs.domains:
        yield Examined(snapshot.path)
        lines = [
            f"{location}: {' '.join(text[max(match.start() - 30, 0) : match.end() + 50].split())}"
            for location, text in _iter_visible_texts(snapshot)
            for match in _AUTHORING_MARKER.finditer(text)
        ]
        if lines:
            notes = format_count(len(lines), "authoring note")
            message = f"Text that a model reads holds what looks like {notes}."
            yield Finding(snapshot.path, message, len(lines), evidence=lines)


@register_check(
    "gold-leak", "warning", Scope.DOMAIN, "The agent may be handed what it is meant to find out."
)
def check_gold_leaks(inputs: AuditInputs) -> Iterator[Outcome]:
    for snapshot in inputs.domains:
        yield Examined(snapshot.path)
        lines = [
            f"task {task.id}: {answer!r}"
            for task in snapshot.parsed_tasks
            for answer in _find_leaked_answers(task)
        ]
        if lines:
            message = (
                "Required strings or gold tools that a task's own brief spells out: "
                f"{len(lines):,}."
            )
            yield Finding(snapshot.path, message, len(lines), evidence=lines)


def _find_leaked_answers(task: Task) -> list[str]:
    """Return the required strings and gold tools that occur in the scenario or the ticket."""
    criteria = task.evaluation_criteria
    required = criteria and "COMMUNICATE" in criteria.reward_basis and criteria.communicate_info
    answers = [text for text in required or () if len(text.encode()) >= _MIN_ANSWER_BYTES]
    answers += [a.name for a in task.gold_actions if a.requestor != "user" and "_" in a.name]
    prompt = "\n".join(text for _, text in _iter_strings(_extract_prompts(task), ""))
    prompt = prompt.lower().replace(",", "")
    return [
        answer
        for answer in dict.fromkeys(answers)
        if re.search(rf"(?<![a-z0-9_]){re.escape(answer.lower())}(?![a-z0-9_])", prompt)
    ]


def _extract_prompts(task: Task) -> Any:
    return msgspec.to_builtins({"user_scenario": task.user_scenario, "ticket": task.ticket})


def _iter_visible_texts(snapshot: DirectorySnapshot) -> Iterator[tuple[str, str]]:
    """Yield the location and text of every string that the agent or the user model can read."""
    for task in snapshot.parsed_tasks:
        fields = _extract_prompts(task) | {"initial_state": msgspec.to_builtins(task.initial_state)}
        yield from _iter_strings(fields, f"task {task.id}")
    for name in DATABASE_NAMES:
        copies = snapshot.directory.read_databases(name)
        yield from _iter_strings(next(iter(copies.values()), None), name)
    for name, content in snapshot.directory.read_documents():
        yield from _iter_strings(content, name)


def _iter_strings(value: Any, json_path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield json_path, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _iter_strings(item, f"{json_path}.{key}")
