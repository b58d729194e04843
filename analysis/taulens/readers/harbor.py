"""Read the trials of a Harbor job that ran the tau3-bench adapter."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from taulens.core.formatting import format_count, format_list
from taulens.grading.outcomes import INFRA_ERROR
from taulens.readers.errors import NotARunError
from taulens.readers.harbor_jobs import JOB_KEYS, TRIAL_KEYS
from taulens.readers.harbor_tasks import parse_task_name, restore_task_id
from taulens.readers.interface import InputFile, InputFormat
from taulens.readers.python_json import decode_json
from taulens.readers.records import (
    Environment,
    ErrorInfo,
    Info,
    Integer,
    MessageOutline,
    Participant,
    Run,
    Simulation,
)


class _Model(Struct, frozen=True):
    name: str
    provider: str | None = None


class _Agent(Struct, frozen=True):
    """Omits `version`, which is unknown in a trial that failed before the agent was installed."""

    name: str
    model_info: _Model | None = None


class _Config(Struct):
    agent: dict[str, Any] = {}


class _AgentResult(Struct):
    cost_usd: float | None = None


class _VerifierResult(Struct):
    rewards: dict[str, float | None] | None = None


class _ExceptionInfo(Struct):
    """Omits the message and the traceback, which can quote an API key."""

    exception_type: str


class _Trial(Struct):
    task_name: str
    agent_info: _Agent
    id: str | None = None
    config: _Config | None = None
    agent_result: _AgentResult | None = None
    verifier_result: _VerifierResult | None = None
    exception_info: _ExceptionInfo | None = None
    reward_valid: bool | None = None
    """False if Harbor's error policy voids the reward. Older versions count every reward."""
    started_at: str | None = None
    finished_at: str | None = None

    @property
    def agent_config(self) -> dict[str, Any]:
        return self.config.agent if self.config else {}


class _JobResult(Struct):
    n_total_trials: Integer = 0
    trial_results: list[_Trial] = []


class _Attempt(NamedTuple):
    position: int
    """The index of the trial among the job's files, by which `Study.raw` finds it."""
    slug: str
    trial: _Trial


def _is_job_or_trial(file: InputFile) -> bool:
    return file.first_record.has_keys(*TRIAL_KEYS) or file.first_record.has_keys(*JOB_KEYS)


def _read_job(file: InputFile) -> list[Run]:
    """Return one run for each agent configuration and domain."""
    trials, planned_count = _decode_trials(file)
    groups = defaultdict[tuple[str, Hashable], list[_Attempt]](list)
    other_tasks = []
    for position, trial in enumerate(trials):
        if task := parse_task_name(trial.task_name):
            domain, slug = task
            config = msgspec.json.encode(trial.agent_config, order="sorted")
            groups[domain, (trial.agent_info, config)].append(_Attempt(position, slug, trial))
        else:
            other_tasks.append(trial.task_name)
    if not trials:
        raise NotARunError(f"{file.path}: a Harbor job with no finished trial in its directory.")
    if not groups:
        raise NotARunError(
            f"{file.path}: a Harbor job of another benchmark. Expected task names such as "
            f"'tau3-retail-0'; got {other_tasks[0]!r}."
        )
    runs = [_build_run(domain, attempts) for (domain, _), attempts in groups.items()]
    for run in runs:
        if len(runs) == 1 and not other_tasks:
            run.n_planned = planned_count or None
        elif planned_count > len(trials):
            run.notes.append(
                f"This run may be partial: its Harbor job has results for {len(trials):,} of "
                f"{planned_count:,} planned trials."
            )
        if other_tasks:
            trial_count = format_count(len(other_tasks), "trial")
            run.notes.append(f"Left out: {trial_count} of other benchmarks in the Harbor job.")
    return runs


def _decode_trials(file: InputFile) -> tuple[list[_Trial], int]:
    """Return the trials, and the planned trial count or 0."""
    job, trials = _JobResult(), []
    if file.first_record.has_keys(*JOB_KEYS):
        job = decode_json(file.data, _JobResult, file.path)
    else:
        trials = [decode_json(record.data, _Trial, record.location) for record in file.records]
    trials += [decode_json(data, _Trial, path) for path, data in file.related_files]
    return trials or job.trial_results, job.n_total_trials


def _build_run(domain: str, attempts: Sequence[_Attempt]) -> Run:
    attempts = sorted(attempts, key=lambda attempt: attempt.trial.started_at or "")
    simulations, unmapped_slugs = {}, set()
    trial_indexes = defaultdict[str, dict[Hashable, int]](dict)
    for position, slug, trial in attempts:
        if (task_id := restore_task_id(domain, slug)) is None:
            unmapped_slugs.add(slug)
        # A copied trial keeps its index, so that it does not raise the trial count.
        indexes = trial_indexes[slug]
        trial_index = indexes.setdefault(trial.id or position, len(indexes))
        simulations[position] = _build_simulation(trial, task_id or slug, trial_index)
    notes = list(_describe_graded_exceptions(simulations.values()))
    if unmapped_slugs:
        notes.append(
            f"Harbor's id is kept for {format_count(len(unmapped_slugs), 'task')}, such as "
            f"{min(unmapped_slugs)!r}, which will not pair with tau2's runs."
        )
    first_trial = attempts[0].trial
    agent, arguments = first_trial.agent_info, first_trial.agent_config.get("kwargs")
    info = Info(
        Participant(
            agent.name,
            agent.model_info.name if agent.model_info else None,
            arguments if isinstance(arguments, dict) else None,
        ),
        environment_info=Environment(domain),
        num_trials=max(map(len, trial_indexes.values())),
    )
    return Run(info, (), sorted(simulations.items()), first_trial.started_at, notes=notes)


def _build_simulation(trial: _Trial, task_id: str, trial_index: int) -> Simulation[MessageOutline]:
    rewards = (trial.verifier_result and trial.verifier_result.rewards) or {}
    # As in Harbor's mean, a single reward counts whatever its name.
    reward = next(iter(rewards.values())) if len(rewards) == 1 else rewards.get("reward")
    exception = trial.exception_info
    is_infra_error = exception is not None if reward is None else trial.reward_valid is False
    return Simulation(
        id=trial.id,
        task_id=task_id,
        trial=trial_index,
        start_time=trial.started_at,
        end_time=trial.finished_at,
        termination_reason=INFRA_ERROR if is_infra_error else None,
        agent_cost=trial.agent_result.cost_usd if trial.agent_result else None,
        reward=None if is_infra_error else reward,
        info=ErrorInfo(exception.exception_type) if exception else None,
    )


def _describe_graded_exceptions(simulations: Iterable[Simulation[Any]]) -> Iterator[str]:
    counts = Counter(
        simulation.info.error_type
        for simulation in simulations
        if simulation.info and simulation.reward is not None
    )
    if counts:
        error_types = format_list(f"{name} ({count:,})" for name, count in counts.most_common())
        trial_count = format_count(counts.total(), "trial")
        yield f"Counted as Harbor graded them: {trial_count} with an exception, {error_types}."


FORMAT = InputFormat(_is_job_or_trial, _read_job)
