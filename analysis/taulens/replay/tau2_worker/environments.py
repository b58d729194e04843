"""Build the environment of a run, with the API that tau2 has had in every release."""

import inspect
from copy import deepcopy
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel
from tau2.data_model.tasks import EnvFunctionCall, InitializationData
from tau2.registry import registry

type Json = dict[str, Any]


def build_environment(settings: Json) -> Any:
    """Build the environment that `settings` describes, before any task has set it up."""
    domain = settings["domain"]
    if domain not in registry.get_domains():
        domains = ", ".join(registry.get_domains())
        raise NotImplementedError(f"this tau2 has no domain {domain!r}, only {domains}")
    constructor = registry.get_env_constructor(domain)
    keywords = _load_language_keywords(settings)
    # Retrieval does not affect the database, and its default would build an embedding index.
    options = {"retrieval_variant": "no_knowledge", **settings["options"]}
    parameters = inspect.signature(constructor).parameters
    environment = constructor(**keywords, **{k: v for k, v in options.items() if k in parameters})
    for toolkit in list_toolkits(environment):
        _copy_class_state(toolkit)
    return environment


def _load_language_keywords(settings: Json) -> Json:
    """Return the localized databases of a 2.0 run. tau2 raises if its own have changed since."""
    if not (context := settings["language_context"]):
        return {}
    try:
        presets = import_module("tau2.runner.presets")
        runtime = import_module("tau2.multilingual.runtime")
    except ModuleNotFoundError:
        raise NotImplementedError("the run needs tau2 2.0 or later") from None
    benchmark = SimpleNamespace(benchmark_version=settings["benchmark_version"])
    language = presets.reload_recorded_call(
        import_module("tau2.data_model.language").LanguageTaskInfo.model_validate(context),
        settings["domain"],
        canonical_tasks=presets.uses_canonical_tasks(benchmark),
    )
    return dict(runtime.language_environment_kwargs(language))


def _copy_class_state(toolkit: Any) -> None:
    """Give `toolkit` its own class attributes. Telecom's `break_vpn` changes one for good."""
    for name in dir(type(toolkit)):
        value = inspect.getattr_static(toolkit, name)
        is_mutable = isinstance(value, BaseModel | dict | list | set)
        if is_mutable and not name.startswith("__") and name not in vars(toolkit):
            setattr(toolkit, name, deepcopy(value))


def list_toolkits(environment: Any) -> list[Any]:
    return [kit for kit in (environment.tools, environment.user_tools) if kit is not None]


def get_tool_types(environment: Any) -> dict[str, bool]:
    """Return whether each tool mutates state. Before tau2 1.0, only the type `write` says so."""
    types: dict[str, bool] = {}
    for toolkit in list_toolkits(environment):
        for name in toolkit.tools:
            if hasattr(toolkit, "tool_mutates_state"):
                mutates = toolkit.tool_mutates_state(name)
            else:
                mutates = toolkit.tool_type(name) == "write"
            types[name] = bool(mutates or types.get(name))
    return types


def set_up_task(environment: Any, task: Json) -> None:
    """Give `environment` the initial state of `task`, before any message."""
    if hasattr(environment.tools, "set_read_log_allowlist"):  # Banking logs only required reads.
        environment.tools.set_read_log_allowlist(set(task["dispatched_tools"]))
    data = task["initialization_data"]
    environment.set_state(
        data and InitializationData.model_validate(deepcopy(data)),
        [parse_function_call(EnvFunctionCall, call) for call in task["initialization_actions"]],
        [],
    )


def parse_function_call(model: Any, fields: Json) -> Any:
    """Parse a task's call of a toolkit's method, which tau2 would look up whatever its name."""
    call = model.model_validate(deepcopy(fields))
    if call.func_name.startswith("__"):
        raise NotImplementedError(f"its task calls the special method {call.func_name}")
    return call
