"""The records that readers return. Field names are tau2's; undeclared keys are not decoded."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, cast

import msgspec
from msgspec import Meta, Raw, Struct

from taulens.grading.tasks import Action, Assertion, Task

Integer = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
TokenCount = Annotated[int, Meta(ge=0, le=2**40)]

_NO_CONTENT = Raw()


class Usage(Struct, gc=False):
    prompt_tokens: TokenCount | None = None
    completion_tokens: TokenCount | None = None


class CallOutline(Struct, gc=False):
    """A tool call that is only counted."""


class MessageOutline(Struct, gc=False):
    """A message without its text, which scores do not need and which is slow to decode."""

    role: str
    tool_calls: Sequence[CallOutline] | None = None
    tool_messages: Sequence[MessageOutline] | None = None
    usage: Usage | None = None
    cost: float | None = None
    content: Raw = _NO_CONTENT
    """Undecoded JSON, which is only searched for the user's stop token."""


class Function(Struct, gc=False):
    name: str
    arguments: Any = None


class ToolCall(CallOutline, gc=False):
    name: str = ""
    id: str | int | None = None
    arguments: Any = None
    function: Function | None = None
    """OpenAI's form, whose arguments are JSON text."""

    def __post_init__(self) -> None:
        if self.function:
            self.name, self.arguments = self.function.name, self.function.arguments
            if isinstance(self.arguments, str):
                with suppress(msgspec.DecodeError, RecursionError):
                    self.arguments = msgspec.json.decode(self.arguments)


class Message(MessageOutline, gc=False):
    tool_calls: Sequence[ToolCall] | None = None
    tool_messages: Sequence[Message] | None = None
    id: str | int | None = None
    tool_call_id: str | None = None
    content: Any = None
    error: bool | None = None
    execution_status: Any = None
    """`rejected` if tau2 2.0 answered the call without executing it."""
    timestamp: str | None = None


class DatabaseCheck(Struct, gc=False):
    db_match: bool | None = None


class ActionCheck(Struct, gc=False):
    action: Action
    action_match: bool | None = None
    tool_type: str | None = None


class AssertionCheck(Struct, gc=False):
    env_assertion: Assertion
    met: bool | None = None


class TextCheck(Struct, gc=False):
    info: str | None = None
    nl_assertion: str | None = None
    met: bool | None = None
    justification: str | None = None


class RewardInfo(Struct, gc=False):
    reward: float | None = None
    reward_breakdown: dict[str, float | None] | None = None
    db_check: DatabaseCheck | None = None
    action_checks: list[ActionCheck] | None = None
    env_assertions: list[AssertionCheck] | None = None
    communicate_checks: list[TextCheck] | None = None
    nl_assertions: list[TextCheck] | None = None


class ReviewError(Struct, gc=False):
    source: str | None = None
    severity: str | None = None
    error_tags: list[str] | str | None = None
    turn_idx: Integer | None = None
    reasoning: str | None = None


class Review(Struct, gc=False):
    summary: str | None = None
    agent_error: bool | None = None
    user_error: bool | None = None
    critical_user_error: bool | None = None
    errors: list[ReviewError] | None = None
    cost: float | None = None


class ErrorInfo(Struct, gc=False):
    """Only the exception's type is read: its message and traceback can quote an API key."""

    error_type: str | None = None


class Complication(Struct, gc=False):
    """A scripted quirk of intake's caller."""

    kind: str | None = None
    line: str | None = None
    params: dict[str, Any] | None = None
    injected: bool | None = None


class Chunk(Struct, gc=False):
    content: Any = None
    contains_speech: bool | None = None
    utterance_ids: list[Any] | None = None
    tool_calls: Sequence[ToolCall] | None = None
    cost: float | None = None
    usage: Usage | None = None


class Tick(Struct, gc=False):
    timestamp: str | None = None
    agent_chunk: Chunk | None = None
    user_chunk: Chunk | None = None
    agent_tool_calls: Sequence[ToolCall] | None = None
    user_tool_calls: Sequence[ToolCall] | None = None
    agent_tool_results: Sequence[Message] | None = None
    user_tool_results: Sequence[Message] | None = None


class Simulation[M: MessageOutline](Struct, gc=False):
    id: str | int | None = None
    task_id: str | int | None = None
    trial: Integer | None = None
    seed: Integer | None = None
    start_time: str | None = None
    end_time: str | None = None
    duration: float | None = None
    termination_reason: str | None = None
    agent_cost: float | None = None
    user_cost: float | None = None
    reward_info: RewardInfo | None = None
    reward: float | None = None
    """Some harnesses write this instead of `reward_info`."""
    messages: Sequence[M] | None = None
    ticks: Sequence[Tick] | None = None
    mode: Any = None
    """`half_duplex` for text and `full_duplex` for voice. It is not the ablation mode."""
    info: ErrorInfo | None = None
    review: Review | None = None
    user_only_review: Review | None = None
    hallucination_retries_used: Integer | None = None
    policy: str | None = None
    complication: Complication | None = None
    table_cells: dict[str, str] | None = None
    """The cells of a reward table's further numeric columns. tau2 has no such field."""


class Participant(Struct):
    implementation: str | None = None
    llm: str | None = None
    llm_args: dict[str, Any] | None = None
    global_simulation_guidelines: str | None = None
    persona_config: dict[str, Any] | None = None
    voice_settings: Any = None


class Environment(Struct):
    domain_name: str | None = None
    policy: str | None = None


class CommunicateScoring(Struct):
    scorer: str | None = None
    judge: dict[str, Any] | None = None


class Benchmark(Struct):
    benchmark_version: str | None = None
    canonical_task_ids: list[str | int] | None = None
    condition_fingerprint: str | None = None
    conditions: Any = None


class LanguageContext(Struct, gc=False):
    canonical_task_id: str | int | None = None
    agent_greeting: str | None = None


class Info(Struct):
    agent_info: Participant | None = None
    user_info: Participant | None = None
    environment_info: Environment | None = None
    git_commit: str | None = None
    num_trials: Integer | None = None
    max_steps: Integer | None = None
    max_errors: Integer | None = None
    seed: Integer | None = None
    audio_native_config: dict[str, Any] | None = None
    speech_complexity: str | None = None
    channel_effects_mode: str | None = None
    speech_effects_mode: str | None = None
    pass3_condition: str | None = None
    elicitation: dict[str, Any] | None = None
    retrieval_config: str | None = None
    retrieval_config_kwargs: dict[str, Any] | None = None
    synthetic: Any = None
    language: str | None = None
    language_tasks: dict[str, LanguageContext] | None = None
    communicate_scoring: CommunicateScoring | None = None
    semantic_communicate: Any = None
    """The judge's settings in builds shortly before tau2 2.0."""
    domain_tools_version: str | None = None
    benchmark: Benchmark | None = None
    judge_info: Any = None
    """Written by forks that make the judge of assertions configurable."""


class IndexEntry(Struct, gc=False):
    id: str | int
    task_id: str | int | None = None
    trial: Integer | None = None
    reward: float | None = None
    termination_reason: str | None = None


class Results[S](Struct):
    info: Info | None = None
    timestamp: str | None = None
    tasks: Sequence[Task] | None = None
    simulations: Sequence[S] | None = None
    simulation_index: Sequence[IndexEntry] | None = None


@dataclass
class Run:
    """A run in any input format. Fields that the format lacks keep their defaults."""

    info: Info
    tasks: Sequence[Task]
    simulations: Iterable[tuple[int, Simulation[Any]]]
    """Each with its index in the file. For a large file, this is a single-use lazy iterator."""
    timestamp: str | None = None
    index: Sequence[IndexEntry] = ()
    n_planned: int | None = None
    """The planned simulation count, if it is not the task count times the trial count."""
    conditions: dict[str, str] = field(default_factory=dict)
    """The values of the table columns that distinguish it from other runs."""
    harness_arguments: dict[str, Any] = field(default_factory=dict)
    """Settings of another harness that `info` has no field for. They may contain credentials."""
    name: str | None = None
    """The value of a `run` column, or a worksheet's title."""
    notes: list[str] = field(default_factory=list)
    uses_column_map: bool | None = None
    """None unless it was read from a table."""
    is_package_cell: bool = False
    """Whether it is a cell of a leaderboard package, which holds outcomes only."""


def count_trials(simulations: Iterable[Simulation[Any]]) -> int | None:
    """Return the maximum count of distinct trials per task, as trials may be row numbers."""
    trials = {(item.task_id, item.trial) for item in simulations if item.trial is not None}
    return max(Counter(task_id for task_id, _ in trials).values(), default=None)


def bind_type_parameter(generic: Any, argument: Any) -> type[Any]:
    """Subscript `generic` with a run-time value, which a type checker rejects inline."""
    return cast(type[Any], generic[argument])


def flatten_messages[M: MessageOutline](messages: Sequence[M] | None) -> Sequence[M]:
    """Replace each message that has `tool_messages` by those messages."""
    if not [message for message in messages or () if message.tool_messages]:
        return messages or ()
    return [
        cast(M, part) for message in messages or () for part in message.tool_messages or [message]
    ]
