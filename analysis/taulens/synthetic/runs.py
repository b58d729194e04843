"""Generate a synthetic run in tau2's format, with planted effects."""

import math
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from random import Random
from statistics import fmean
from typing import Any

from taulens.grading.modes import AGENT_IMPLEMENTATIONS, DUMMY_USER, Mode, is_solo
from taulens.synthetic.conversation import MAX_STEPS, USER_ERRORS, Conversation
from taulens.synthetic.domains import BROADBAND, Domain, Task, sample_tasks

_START = datetime(2026, 1, 1)
_TASK_DEPENDENCE = 0.6
"""The probability that a trial's threshold is its task's difficulty, not an independent draw."""


@dataclass(frozen=True)
class PlantedParameters:
    """A run's true parameters: the log-odds of success are intercept − slope × user actions."""

    intercept: float
    slope: float
    user_error_rate: float = 0.0
    """The probability of an error of the simulated user, which never changes an outcome."""

    def compute_pass_probability(self, task: Task) -> float:
        """Return the probability that a trial of `task` passes."""
        return 1 / (1 + math.exp(self.slope * task.user_action_count - self.intercept))


def generate_run(
    agent: str,
    mode: Mode,
    plant: PlantedParameters,
    *,
    domain: Domain = BROADBAND,
    n_tasks: int = 60,
    n_trials: int = 4,
    price: float = 1e-6,
    seed: int = 0,
    language: str | None = None,
    factors: Mapping[str, int] | None = None,
) -> dict[str, Any]:
    """Generate a run in tau2's format.

    Args:
        agent: The name of the agent's model.
        mode: The ablation mode.
        plant: The true parameters, which are also stored under `info.synthetic`.
        domain: The domain to sample tasks from.
        n_tasks: The number of tasks.
        n_trials: The number of trials per task.
        price: The agent's price in US dollars per token.
        seed: The random seed. Runs with the same seed and domain have the same tasks.
        language: `en` or `es`, if the run is to record one.
        factors: Further factors of the run, such as its training step.

    Returns:
        The content of a results file, ready to be encoded as JSON.
    """
    tasks = sample_tasks(domain, n_tasks, seed)
    variant = [*(factors or {}).values(), *([language] if language == "es" else ())]
    stream = "/".join(map(str, [seed, agent, domain.name, mode, *variant]))
    random, user_error_random = Random(stream), Random(f"{stream}/user")
    seed_random = Random(seed)
    trial_seeds = [seed_random.randint(0, 1_000_000) for _ in range(n_trials)]
    simulations: list[dict[str, Any]] = []
    for trial, trial_seed in enumerate(trial_seeds):
        for task in tasks:
            threshold = task.difficulty if random.random() < _TASK_DEPENDENCE else random.random()
            has_user_error = user_error_random.random() < plant.user_error_rate and not is_solo(
                mode
            )
            error = user_error_random.choice(USER_ERRORS) if has_user_error else None
            conversation = Conversation(task, is_solo(mode), price, random, error, language)
            ending = conversation.generate_messages(
                is_success=threshold < plant.compute_pass_probability(task)
            )
            start = _START + timedelta(minutes=5 * len(simulations))
            record = _build_simulation(conversation, ending, start)
            simulations.append(record | {"trial": trial, "seed": trial_seed})
    planted = asdict(plant) | {"expected_pass_1": fmean(map(plant.compute_pass_probability, tasks))}
    user = DUMMY_USER if is_solo(mode) else "user_simulator"
    return {
        "timestamp": _START.isoformat(),
        "info": {
            "synthetic": {"generator": "taulens", "planted": planted, "factors": factors},
            "language": language,
            "git_commit": "unknown",
            "num_trials": n_trials,
            "max_steps": MAX_STEPS,
            "max_errors": 10,
            "seed": seed,
            "agent_info": {"implementation": AGENT_IMPLEMENTATIONS[mode], "llm": agent},
            "user_info": {"implementation": user, "llm": "synthetic-user"},
            "environment_info": {"domain_name": domain.name, "policy": domain.policy},
        },
        "tasks": [task.as_tau2() for task in tasks],
        "simulations": simulations,
    }


def _build_simulation(conversation: Conversation, ending: str, start: datetime) -> dict[str, Any]:
    seconds = len(conversation.messages) * conversation.random.uniform(1, 3)
    end = (start + timedelta(seconds=seconds)).isoformat()
    return {
        "id": str(uuid.UUID(int=conversation.random.getrandbits(128), version=4)),
        "task_id": conversation.task.id,
        "timestamp": end,
        "start_time": start.isoformat(),
        "end_time": end,
        "duration": seconds,
        "termination_reason": ending,
        "planted_user_error": conversation.user_error,
        "agent_cost": conversation.sum_costs("assistant"),
        "user_cost": conversation.sum_costs("user"),
        "reward_info": {"reward": 0.0}
        if ending == "max_steps"
        else _grade_conversation(conversation),
        "messages": [
            message | {"turn_idx": turn} for turn, message in enumerate(conversation.messages)
        ],
    }


def _grade_conversation(conversation: Conversation) -> dict[str, Any]:
    checks = []
    for action in conversation.task.build_gold_actions():
        is_called = action["name"] in conversation.called_tools
        checks.append(
            {"action": action, "action_match": is_called, "action_reward": float(is_called)}
        )
    reward = float(all(check["action_match"] for check in checks))
    return {
        "reward": reward,
        "reward_basis": ["ACTION"],
        "reward_breakdown": {"ACTION": reward},
        "action_checks": checks,
    }
