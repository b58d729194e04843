"""Build the row of the `runs` table from a run's header."""

from typing import Any

import msgspec

from taulens.grading.benchmarks import CROSSED_CONDITION_FACTOR
from taulens.grading.modes import infer_mode, is_solo
from taulens.readers.records import Benchmark, Environment, Info, Participant, Run
from taulens.readers.secrets import Redactor
from taulens.store.encoding import as_json, as_text
from taulens.store.schema import RunRow


def build_run_row(run: Run, redactor: Redactor, member: str | None) -> RunRow:
    """Build the row. `ScoreRowBuilder` later sets the fields that depend on the simulations."""
    info, environment = run.info, run.info.environment_info or Environment()
    agent, user = info.agent_info or Participant(), info.user_info or Participant()
    mode = infer_mode(agent.implementation, user.implementation)
    agent_args = as_json(redactor.redact_value(agent.llm_args or {}, "agent_info.llm_args"))
    user_args = as_json(redactor.redact_value(user.llm_args or {}, "user_info.llm_args"))
    agent_model = agent.llm and redactor.redact_url(agent.llm, "agent_info.llm")
    user_model = user.llm and redactor.redact_url(user.llm, "user_info.llm")
    voice = retrieval = None
    if info.audio_native_config is not None:
        settings = redactor.redact_value(info.audio_native_config, "audio_native_config")
        effects = {
            name: value
            for name in ("channel_effects_mode", "speech_effects_mode")
            if (value := getattr(info, name))
        }
        voice = as_json({**settings, "speech_complexity": info.speech_complexity, **effects})
    if info.retrieval_config is not None:
        settings = redactor.redact_value(
            info.retrieval_config_kwargs or {}, "retrieval_config_kwargs"
        )
        retrieval = as_json({**settings, "name": info.retrieval_config})
    grading = _describe_grading(info, redactor)
    conditions = run.conditions | redactor.redact_value(run.harness_arguments, "arguments")
    if isinstance(info.synthetic, dict) and isinstance(info.synthetic.get("factors"), dict):
        conditions |= redactor.redact_value(info.synthetic["factors"], "synthetic")
    if info.pass3_condition:
        conditions[CROSSED_CONDITION_FACTOR] = info.pass3_condition
    conditions |= {f"elicitation_{key}": value for key, value in (info.elicitation or {}).items()}
    benchmark = info.benchmark or Benchmark()
    task_ids = {str(task.id) for task in run.tasks}
    redactor.add_exempt_names(
        *filter(None, (agent_model, user_model, environment.domain_name)), *task_ids
    )
    return RunRow(
        agent=agent_model or None,
        user=None if is_solo(mode) else user_model,
        domain=environment.domain_name or None,
        mode=mode,
        agent_implementation=agent.implementation,
        user_implementation=user.implementation,
        agent_args=agent_args,
        reasoning_effort=_get_reasoning_effort(
            {**(info.audio_native_config or {}), **(agent.llm_args or {})}
        ),
        user_args=None if is_solo(mode) else user_args,
        user_persona=None if is_solo(mode) else as_text(user.persona_config),
        secret_places=redactor.secret_paths,
        voice=voice,
        retrieval=retrieval,
        conditions=as_text(conditions or None),
        language=info.language,
        **grading,
        num_trials=info.num_trials,
        n_planned=run.n_planned or min(len(task_ids) * max(info.num_trials or 0, 0), 2**62) or None,
        n_index_mismatches=0,
        max_steps=info.max_steps,
        max_errors=info.max_errors,
        seed=info.seed,
        git_commit=info.git_commit,
        timestamp=run.timestamp,
        policy=environment.policy,
        simulation_policies=[],
        user_guidelines=None if is_solo(mode) else user.global_simulation_guidelines,
        task_ids_valid=True,
        unread=[],
        reader_notes=run.notes,
        member=member,
        stated_name=run.name,
        uses_column_map=run.uses_column_map,
        benchmark_version=benchmark.benchmark_version,
        n_benchmark_tasks=len(benchmark.canonical_task_ids or ()) or None,
        condition_fingerprint=benchmark.condition_fingerprint,
        is_package_cell=run.is_package_cell,
        synthetic=bool(info.synthetic),
    )


def _get_reasoning_effort(arguments: dict[str, Any]) -> str | None:
    """Read `reasoning_effort`, or `reasoning.effort` as in OpenAI's Responses API."""
    effort = arguments.get("reasoning_effort") or arguments.get("reasoning")
    effort = effort.get("effort") if isinstance(effort, dict) else effort
    return effort if isinstance(effort, str) else None


def _describe_grading(info: Info, redactor: Redactor) -> dict[str, Any]:
    """Return the major version, scorer and judge. No field of a run states the version."""
    scoring = info.communicate_scoring
    judge = (scoring and scoring.judge) or info.semantic_communicate
    settings = msgspec.to_builtins(
        {
            "communicate_scoring": {"judge": judge},
            "judge_info": info.judge_info,
            "benchmark": info.benchmark,
            "agent_info": {"voice_settings": info.agent_info and info.agent_info.voice_settings},
            "user_info": {"voice_settings": info.user_info and info.user_info.voice_settings},
        }
    )
    redactor.redact_configurations(settings)
    judges = {
        "communicate": settings["communicate_scoring"]["judge"],
        "assertions": settings["judge_info"],
    }
    major_version = None
    if scoring or info.domain_tools_version:
        major_version = 2
    elif info.max_errors is not None and info.num_trials is not None:
        major_version = 1  # Only a header written by tau2 has both.
    default_scorer = "semantic" if judge else "substring" if major_version == 1 else None
    return {
        "major_version": major_version,
        "scorer": (scoring and scoring.scorer) or default_scorer,
        "judge": as_text({name: value for name, value in judges.items() if value} or None),
    }
