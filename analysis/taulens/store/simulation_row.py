"""Build the row of the `simulations` table from one simulation."""

from collections.abc import Sequence

from msgspec import Raw

from taulens.grading import outcomes
from taulens.grading.tasks import Action, Task, hash_actions
from taulens.readers.records import (
    ActionCheck,
    Complication,
    MessageOutline,
    RewardInfo,
    Simulation,
    TextCheck,
    flatten_messages,
)
from taulens.store.encoding import as_text
from taulens.store.schema import RunRow, SimulationRow


def build_simulation_row(
    position: int,
    simulation: Simulation[MessageOutline],
    task: Task | None,
    header: RunRow,
) -> SimulationRow:
    reward = simulation.reward_info.reward if simulation.reward_info else simulation.reward
    task_id = None if simulation.task_id is None else str(simulation.task_id)
    graded_actions = [check.action for check in get_action_checks(simulation)]
    graded_as_task = (
        has_same_calls(graded_actions, task.gold_actions) if graded_actions and task else None
    )
    ending = outcomes.normalize_ending(simulation.termination_reason)
    is_infra_error = outcomes.is_infra_error(ending, header.major_version)
    messages = flatten_messages(simulation.messages)
    agent_turns, agent_calls, agent_prompt, agent_completion = _count_activity(
        messages, "assistant"
    )
    user_turns, user_calls, user_prompt, user_completion = _count_activity(messages, "user")
    reward_info = simulation.reward_info or RewardInfo()
    assertion_count = _count_verdicts(reward_info.nl_assertions, reward_info)
    communicate_count = _count_verdicts(reward_info.communicate_checks, reward_info)
    return SimulationRow(
        position=position,
        simulation_id=str(simulation.id),
        task_id=task_id,
        stated_task_id=task_id,
        trial=simulation.trial,
        seed=simulation.seed,
        reward=reward,
        passed=not is_infra_error and outcomes.is_pass(reward, ending),
        reward_breakdown=as_text(
            simulation.reward_info and simulation.reward_info.reward_breakdown
        ),
        ending=ending,
        infra_error=is_infra_error,
        error_type=simulation.info.error_type if simulation.info else None,
        out_of_scope=_is_out_of_scope(messages),
        n_assertion_verdicts=assertion_count,
        n_communicate_verdicts=communicate_count,
        judged=bool(assertion_count or (communicate_count and header.scorer == "semantic")),
        complication=_encode_complication(simulation.complication),
        graded_as_task=graded_as_task,
        checked_actions=hash_actions(graded_actions)
        if graded_actions and not graded_as_task
        else None,
        reviewed=bool(simulation.review or simulation.user_only_review),
        hallucination_retries=simulation.hallucination_retries_used,
        policy_index=None,
        agrees_with_index=None,
        start_time=simulation.start_time,
        end_time=simulation.end_time,
        duration=None if is_infra_error else simulation.duration,
        # tau2 stores 0.0 for a model with an unknown price.
        agent_cost=simulation.agent_cost or _sum_costs(simulation, "assistant", task),
        user_cost=simulation.user_cost or _sum_costs(simulation, "user", task),
        n_messages=len(messages) or None,
        n_turns=agent_turns + user_turns if messages else None,
        n_agent_calls=agent_calls if messages else None,
        n_user_calls=user_calls if messages else None,
        # A provider that reports no usage yields zeros, which no real call has.
        agent_prompt_tokens=agent_prompt or None,
        agent_completion_tokens=agent_completion or None,
        user_prompt_tokens=user_prompt or None,
        user_completion_tokens=user_completion or None,
        metrics=as_text(simulation.table_cells),
    )


def _encode_complication(complication: Complication | None) -> str | None:
    if complication is None or complication.injected is False:
        return None
    values = {name: value for name, value in (complication.params or {}).items() if value}
    return as_text({"kind": complication.kind, "line": complication.line, **values})


def is_voice_simulation(simulation: Simulation[MessageOutline]) -> bool:
    return bool(simulation.ticks) or simulation.mode == "full_duplex"


def _is_out_of_scope(messages: Sequence[MessageOutline]) -> bool | None:
    last_message = next((message for message in reversed(messages) if message.role == "user"), None)
    if last_message is None:
        return False if messages else None
    content = last_message.content
    return outcomes.OUT_OF_SCOPE in str(bytes(content) if isinstance(content, Raw) else content)


def _count_verdicts(checks: list[TextCheck] | None, reward_info: RewardInfo) -> int | None:
    if checks is None and reward_info.db_check is None:
        return None
    return sum(check.met is not None for check in checks or ())


def _sum_costs(
    simulation: Simulation[MessageOutline], role: str, task: Task | None
) -> float | None:
    """Sum the message costs of `role`, if every message that a model generated has one.

    tau2 stores no total if any message lacks a cost, as the scripted greeting of 2.0 does.
    """
    if is_voice_simulation(simulation):
        return None
    history = task and task.initial_state and task.initial_state.message_history
    scripted_count = len(history) if history else int(role == "assistant")
    costs = [
        message.cost
        for index, message in enumerate(flatten_messages(simulation.messages))
        if message.role == role
        and (
            index >= scripted_count
            or message.cost
            or message.usage
            or (message.tool_calls and not history)
        )
    ]
    return sum(filter(None, costs)) if costs and all(costs) else None


def _count_activity(messages: Sequence[MessageOutline], role: str) -> tuple[int, int, int, int]:
    """Count one side's turns, tool calls, prompt tokens and completion tokens."""
    turn_count = call_count = prompt_tokens = completion_tokens = 0
    for message in messages:
        if message.role == role:
            turn_count += 1
            if message.tool_calls:
                call_count += len(message.tool_calls)
            if usage := message.usage:
                prompt_tokens += usage.prompt_tokens or 0
                completion_tokens += usage.completion_tokens or 0
    return turn_count, call_count, prompt_tokens, completion_tokens


def get_action_checks[M: MessageOutline](simulation: Simulation[M]) -> Sequence[ActionCheck]:
    return (simulation.reward_info.action_checks if simulation.reward_info else None) or ()


def has_same_calls(first: list[Action], second: list[Action]) -> bool:
    return first == second or (
        [(a.name, a.arguments) for a in first] == [(a.name, a.arguments) for a in second]
    )
