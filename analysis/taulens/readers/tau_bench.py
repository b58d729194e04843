"""Read the episodes of tau-bench, τ²-bench's predecessor."""

from typing import Any

from msgspec import Struct, field, to_builtins

from taulens.grading.outcomes import INFRA_ERROR
from taulens.grading.tasks import Action, Criteria, Scenario, Task
from taulens.readers.interface import InputFile, InputFormat
from taulens.readers.python_json import decode_json
from taulens.readers.records import (
    DatabaseCheck,
    Environment,
    Info,
    Integer,
    Message,
    Participant,
    RewardInfo,
    Run,
    Simulation,
    TextCheck,
    count_trials,
)


class _Action(Struct):
    name: str
    kwargs: dict[str, Any] = {}


class _Task(Struct):
    instruction: str | None = None
    actions: list[_Action] = []
    outputs: list[str] = []


class _Verdicts(Struct):
    r_actions: float | None = None
    outputs: dict[str, bool] = {}


class _EpisodeRewardInfo(Struct):
    info: _Verdicts = field(default_factory=_Verdicts)


class _EpisodeInfo(Struct):
    task: _Task | None = None
    source: str | None = None
    user_cost: float | None = None
    reward_info: _EpisodeRewardInfo | None = None
    error: Any = None


class _Episode(Struct):
    task_id: str | int
    reward: float | None
    traj: list[Message]
    trial: Integer | None = None
    info: _EpisodeInfo | None = None


def _has_episodes(file: InputFile) -> bool:
    return any(record.has_keys("traj", "task_id") for record in file.records)


def _read_episodes(file: InputFile) -> list[Run]:
    episodes = [decode_json(record.data, _Episode, record.location) for record in file.records]
    tasks = {
        episode.task_id: _convert_task(episode.task_id, episode.info.task)
        for episode in episodes
        if episode.info and episode.info.task
    }
    system_prompts = (
        message.content
        for episode in episodes
        for message in episode.traj[:1]
        if message.role == "system" and isinstance(message.content, str)
    )
    simulations = [_convert_episode(episode) for episode in episodes]
    trial_count = count_trials(simulations) or 0
    info = Info(
        agent_info=Participant("tau-bench"),
        environment_info=Environment(policy=next(system_prompts, None)),
        num_trials=trial_count or None,
    )
    planned_count = trial_count * len({episode.task_id for episode in episodes})
    run = Run(
        info, list(tasks.values()), list(enumerate(simulations)), n_planned=planned_count or None
    )
    return [run]


def _convert_task(task_id: str | int, task: _Task) -> Task:
    actions = [
        Action(action.name, arguments=action.kwargs)
        for action in task.actions
        if action.name != "respond"
    ]
    criteria = Criteria(actions=actions, communicate_info=task.outputs)
    return Task(
        task_id,
        user_scenario=Scenario(instructions=task.instruction),
        encoded_criteria=to_builtins(criteria),
    )


def _convert_episode(episode: _Episode) -> Simulation[Message]:
    details = episode.info or _EpisodeInfo()
    termination_reason = None
    if details.error is not None and not episode.traj:
        termination_reason = INFRA_ERROR
    elif details.reward_info:
        termination_reason = "user_stop" if details.source == "user" else "agent_stop"
    elif details.source and not episode.reward:
        termination_reason = "max_steps"
    verdicts = (details.reward_info or _EpisodeRewardInfo()).info
    reward_info = RewardInfo(
        episode.reward,
        db_check=None if verdicts.r_actions is None else DatabaseCheck(bool(verdicts.r_actions)),
        communicate_checks=[TextCheck(text, met=met) for text, met in verdicts.outputs.items()],
    )
    for message in episode.traj:
        if message.role == "tool":
            message.error = str(message.content).startswith(("Error", "Unknown action"))
    return Simulation(
        task_id=episode.task_id,
        trial=episode.trial,
        termination_reason=termination_reason,
        user_cost=details.user_cost,
        reward_info=None if termination_reason == INFRA_ERROR else reward_info,
        messages=[message for message in episode.traj if message.role != "system"],
    )


FORMAT = InputFormat(_has_episodes, _read_episodes)
