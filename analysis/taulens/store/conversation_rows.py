"""Build a simulation's rows of the tables `messages`, `tool_calls`, `checks` and `reviews`."""

from collections.abc import Iterator, Sequence
from typing import Any

from taulens.grading.tasks import Task
from taulens.readers.records import Message, Review, RewardInfo, Simulation, Usage, flatten_messages
from taulens.readers.reviews import recover_review
from taulens.store import schema
from taulens.store.encoding import as_json, as_text
from taulens.store.schema import CheckRow, MessageRow, ReviewErrorRow, ReviewRow, ToolCallRow
from taulens.store.score_rows import Rows, get_side

_NO_USAGE = Usage()


def build_conversation_rows(
    position: int, simulation: Simulation[Message], task: Task | None
) -> Rows:
    conversation, reward_info = flatten_messages(simulation.messages), simulation.reward_info
    reviews = (("full", simulation.review), ("user", simulation.user_only_review))
    return {
        schema.MESSAGES: _build_message_rows(position, conversation),
        schema.TOOL_CALLS: build_tool_call_rows(position, conversation),
        schema.CHECKS: list(_iter_check_rows(position, reward_info, task)) if reward_info else [],
        schema.REVIEWS: [
            build_review_row(position, scope, review) for scope, review in reviews if review
        ],
    }


def _build_message_rows(position: int, conversation: Sequence[Message]) -> list[MessageRow]:
    return [
        MessageRow(
            position,
            turn,
            message.role,
            as_text(message.content),
            len(message.tool_calls or ()),
            message.cost or None,
            (message.usage or _NO_USAGE).prompt_tokens,
            (message.usage or _NO_USAGE).completion_tokens,
            message.timestamp,
        )
        for turn, message in enumerate(conversation)
    ]


def build_tool_call_rows(position: int, conversation: Sequence[Message]) -> list[ToolCallRow]:
    """Match each result to the pending call with its id, or else to the first pending call."""
    rows: list[ToolCallRow] = []
    pending_calls: list[ToolCallRow] = []
    for turn, message in enumerate(conversation):
        if message.tool_calls:
            side = get_side(message.role)
            pending_calls = [
                ToolCallRow(
                    position,
                    turn,
                    index,
                    side,
                    as_text(call.id),
                    call.name,
                    as_text(call.arguments),
                )
                for index, call in enumerate(message.tool_calls)
            ]
            rows += pending_calls
        elif message.role == "tool" and pending_calls:
            pending_ids = [row.call_id for row in pending_calls]
            result_id = as_text(message.tool_call_id or message.id)
            row = pending_calls.pop(
                pending_ids.index(result_id) if result_id and result_id in pending_ids else 0
            )
            row.result_turn, row.result, row.error = turn, as_text(message.content), message.error
    return rows


def _iter_check_rows(
    position: int, reward_info: RewardInfo, task: Task | None
) -> Iterator[CheckRow]:
    # A component is gating only if both the reward breakdown and the task's basis include it.
    criteria = task.evaluation_criteria if task else None
    bases = [
        basis
        for basis in (
            reward_info.reward_breakdown or None,
            criteria.reward_basis if criteria else None,
        )
        if basis is not None
    ]

    def build_row(component: str, step: int, met: bool | None, **details: Any) -> CheckRow:
        gating = all(component in basis for basis in bases) if bases else None
        return CheckRow(position, component, step, gating, met, **details)

    if reward_info.db_check:
        yield build_row("DB", 0, reward_info.db_check.db_match)
    for step, check in enumerate(reward_info.action_checks or ()):
        yield build_row(
            "ACTION",
            step,
            check.action_match,
            name=check.action.name,
            arguments=as_json(check.action.arguments),
            tool_type=check.tool_type,
            compare_args=check.action.compare_args,
        )
    for step, assertion in enumerate(reward_info.env_assertions or ()):
        yield build_row(
            "ENV_ASSERTION",
            step,
            assertion.met,
            name=assertion.env_assertion.func_name,
            arguments=as_json(assertion.env_assertion.arguments),
        )
    for step, text_check in enumerate(reward_info.communicate_checks or ()):
        yield build_row(
            "COMMUNICATE",
            step,
            text_check.met,
            name=text_check.info,
            justification=text_check.justification,
        )
    for step, text_check in enumerate(reward_info.nl_assertions or ()):
        yield build_row(
            "NL_ASSERTION",
            step,
            text_check.met,
            name=text_check.nl_assertion,
            justification=text_check.justification,
        )


def build_review_row(position: int, scope: str, stored_review: Review) -> ReviewRow:
    review = recover_review(stored_review)
    errors = [
        ReviewErrorRow(
            source=(error.source or "unknown").lower() if scope == "full" else "user",
            severity=error.severity,
            tags=[error.error_tags]
            if isinstance(error.error_tags, str)
            else error.error_tags or [],
            turn=error.turn_idx,
            reasoning=error.reasoning,
        )
        for error in (review or stored_review).errors or ()
    ]
    user_severities = [error.severity or "" for error in errors if error.source == "user"]
    is_critical = any(severity.startswith("critical") for severity in user_severities)
    has_agent_error = any(error.source == "agent" for error in errors)
    return ReviewRow(
        position=position,
        scope=scope,
        valid=review is not None,
        recovered=review not in (None, stored_review),
        agent_error=bool(review.agent_error or has_agent_error)
        if review and scope == "full"
        else None,
        user_error=bool(review.user_error or user_severities) if review else None,
        critical_user_error=bool(review.critical_user_error or is_critical) if review else None,
        summary=(review or stored_review).summary,
        errors=errors,
    )
