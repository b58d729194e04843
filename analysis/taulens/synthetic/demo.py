"""Write the demo study: three agents in several modes, a second language and a sweep."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from taulens.core.filesystem import replace_output_directory
from taulens.grading.modes import MODES, Mode
from taulens.synthetic.domains import BOOKSHOP, BROADBAND, THERMOSTAT
from taulens.synthetic.runs import PlantedParameters, generate_run

# Fictional agents: log-odds of success with no user action, and dollars per token.
DEMO_AGENTS = {"heron-large": (2.3, 6e-6), "heron-mini": (1.2, 1e-6), "otter-local": (0.5, 0.0)}
# For each mode, the offset to the log-odds, and their decrease per user action.
DEMO_MODES: dict[Mode, tuple[float, float]] = {
    "default": (0.0, 0.55),
    "solo": (0.0, 0.25),
    "oracle-plan": (0.8, 0.35),
    "oracle-plan-solo": (0.8, 0.1),
}
_DEMO_DOMAINS = {BROADBAND: MODES, THERMOSTAT: MODES[:2], BOOKSHOP: MODES[:1]}
_SPANISH_OFFSET = -0.8
"""What Spanish adds to the log-odds."""
_SWEEP_AGENT = "wren-tuned"
_SWEEP_INTERCEPTS = {100: 0.0, 200: 0.9, 300: 1.6, 400: 2.0, 500: 1.9}
"""The log-odds by training step."""


def write_demo(output_directory: Path, seed: int = 0) -> None:
    """Write the demo's runs. `output_directory` must be absent, empty or an earlier demo."""
    with replace_output_directory(output_directory) as temporary_directory:
        for name, run in _iter_runs(seed):
            (temporary_directory / f"synthetic_{name}.json").write_bytes(msgspec.json.encode(run))


def _iter_runs(seed: int) -> Iterator[tuple[str, dict[str, Any]]]:
    _, default_slope = DEMO_MODES["default"]
    for agent, (intercept, price) in DEMO_AGENTS.items():
        options: dict[str, Any] = {"price": price, "seed": seed}
        for domain, modes in _DEMO_DOMAINS.items():
            for mode in modes:
                offset, slope = DEMO_MODES[mode]
                user_error_rate = 0.3 if domain is BOOKSHOP else 0.1
                plant = PlantedParameters(intercept + offset, slope, user_error_rate)
                run = generate_run(agent, mode, plant, domain=domain, language="en", **options)
                yield f"{agent}_{domain.name}_{mode}", run
        plant = PlantedParameters(intercept + _SPANISH_OFFSET, default_slope)
        run = generate_run(agent, "default", plant, domain=BOOKSHOP, language="es", **options)
        yield f"{agent}_{BOOKSHOP.name}_default_es", run
    for step, intercept in _SWEEP_INTERCEPTS.items():
        plant = PlantedParameters(intercept, default_slope, 0.1)
        options = {"domain": THERMOSTAT, "seed": seed, "language": "en", "factors": {"step": step}}
        run = generate_run(_SWEEP_AGENT, "default", plant, **options)
        yield f"{_SWEEP_AGENT}_{THERMOSTAT.name}_step_{step}", run
