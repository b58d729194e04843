"""Map the task names of Harbor's tau3-bench adapter to tau2's domains and task ids."""

import re

from taulens.grading.domains import PERSONAS, TELECOM_ISSUES

_TASK_NAME = re.compile(
    r"(?:[^/]+/)?(?:tau3-bench__)?tau3-(airline|retail|telecom|banking_knowledge)-(.+)"
)
_ISSUE = re.compile("|".join(TELECOM_ISSUES))
_TELECOM_SLUG = re.compile(
    rf"(mms_issue|mobile_data_issue|service_issue)((?:_(?:{_ISSUE.pattern}))+)"
    rf"_persona_({'|'.join(PERSONAS).lower()})"
)


def parse_task_name(task_name: str) -> tuple[str, str] | None:
    """Return the domain and the slug of the task id, or None for another benchmark's task."""
    match = _TASK_NAME.fullmatch(task_name)
    return (match[1], match[2]) if match else None


def restore_task_id(domain: str, slug: str) -> str | None:
    """Return tau2's task id, or None if `slug` does not have the form of the domain's ids.

    The adapter lowercases an id and replaces each sequence of punctuation with a hyphen.
    """
    name = slug.replace("-", "_")
    if domain != "telecom":
        pattern = r"task_[0-9]+" if domain == "banking_knowledge" else r"[0-9]+"
        return name if re.fullmatch(pattern, name) else None
    if match := _TELECOM_SLUG.fullmatch(name):
        intent, issues, persona = match.groups()
        return f"[{intent}]{'|'.join(_ISSUE.findall(issues))}[PERSONA:{persona.capitalize()}]"
    return None
