"""Tiny synthetic runs in tau2's format."""

import uuid

IMPLEMENTATIONS = {
    "default": ("llm_agent", "user_simulator"),
    "solo": ("llm_agent_solo", "dummy_user"),
    "oracle-plan": ("llm_agent_gt", "user_simulator"),
    "oracle-plan-solo": ("llm_agent_solo_gt", "dummy_user"),
}
INFRA = "infra"
UNGRADED = None


def build_action(name, requestor="assistant", **arguments):
    return {"action_id": name, "name": name, "requestor": requestor, "arguments": arguments}


def build_task(task_id, actions=None, **criteria):
    actions = [build_action("refund", order=task_id)] if actions is None else actions
    return {
        "id": task_id,
        "user_scenario": {"instructions": f"Ask about {task_id}."},
        "evaluation_criteria": {"actions": actions, **criteria},
    }


def build_message(role, text, **fields):
    return {"role": role, "content": text, **fields}


def build_call_message(role, name, call_id="", **arguments):
    return {"role": role, "tool_calls": [{"id": call_id, "name": name, "arguments": arguments}]}


def build_tool_result(text, call_id="", error=False):
    return {"role": "tool", "id": call_id, "content": text, "error": error}


def build_simulation(task_id, outcome=1, trial=0, **fields):
    graded = outcome not in (INFRA, UNGRADED)
    return {
        "id": str(uuid.uuid4()),
        "task_id": task_id,
        "trial": trial,
        "start_time": "2025-01-01T00:00:00",
        "termination_reason": "infrastructure_error" if outcome == INFRA else "user_stop",
        "reward_info": {"reward": outcome} if graded else None,
        "messages": []
        if outcome == INFRA
        else [build_message("assistant", "Hi"), build_message("user", "###STOP###")],
        **fields,
    }


def build_run(outcomes, *, agent="agent-a", domain="shop", mode="default", args=None, **info):
    """Build a run from each task's outcomes, trial by trial."""
    agent_class, user_class = IMPLEMENTATIONS[mode]
    return {
        "info": {
            "num_trials": max(map(len, outcomes.values()), default=1),
            "max_steps": 200,
            "max_errors": 10,
            "agent_info": {"implementation": agent_class, "llm": agent, "llm_args": args or {}},
            "user_info": {"implementation": user_class, "llm": "user-a", "llm_args": {}},
            "environment_info": {"domain_name": domain, "policy": "Be kind."},
            **info,
        },
        "tasks": [build_task(task_id) for task_id in outcomes],
        "simulations": [
            build_simulation(task_id, outcome, trial)
            for task_id, trials in outcomes.items()
            for trial, outcome in enumerate(trials)
        ],
    }


def build_one_trial_run(*outcomes, **settings):
    return build_run({f"t{index}": [outcome] for index, outcome in enumerate(outcomes)}, **settings)


def build_translation(outcomes, language, **settings):
    """Build a run whose task ids have a suffix outside English, and so other gold actions."""
    ids = {task: task if language == "en" else f"{task}_{language}" for task in outcomes}
    contexts = {task_id: {"canonical_task_id": task} for task, task_id in ids.items()}
    trials = {ids[task]: values for task, values in outcomes.items()}
    return build_run(trials, language=language, language_tasks=contexts, **settings)


def set_action_checks(simulation, task):
    checks = [{"action": a, "action_match": True} for a in task["evaluation_criteria"]["actions"]]
    simulation["reward_info"]["action_checks"] = checks


def build_package(outcomes, *, version="voice-v2", fingerprint="f0", frame_tasks=None):
    """Build a `benchmark-submission.json` from one outcome per task, by language and domain.

    Its summary is a placeholder, so a test of the audit must use a package that upstream wrote.
    """
    cells = [
        {"language": language, "domain": domain, "canonical_task_ids": frame_tasks or list(tasks)}
        for (language, domain), tasks in outcomes.items()
    ]
    trials = [
        {"language": language, "domain": domain, "canonical_task_id": task, "trial": 0}
        | {"condition_fingerprint": fingerprint}
        | ({"status": "error"} if outcome == INFRA else {"status": "scored", "reward": outcome})
        for (language, domain), tasks in outcomes.items()
        for task, outcome in tasks.items()
    ]
    kinds = ("expected", "scored", "error", "unscored", "missing")
    frame = {"benchmark_version": version, "revision": "r1", "mode": "voice", "trials": [0]}
    return {
        "schema_version": "benchmark-submission-v1",
        "frame": frame | {"cells": cells},
        "trials": trials,
        "summary": {f"{kind}_trials": 0 for kind in kinds} | {"complete": True},
    }
