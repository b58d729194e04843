"""Every public function is documented, its examples run, and it rejects the wrong input."""

import doctest
import inspect
import json
import re
import warnings

import matplotlib.pyplot as plt
import polars as pl
import pytest

import taulens as tl
from builders import build_package
from taulens.synthetic import PlantedParameters, generate_run


def list_functions(namespace):
    values = (getattr(namespace, name) for name in dir(namespace) if name[0] != "_")
    return [value for value in values if inspect.isfunction(value)]


def list_parameters(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


FUNCTIONS = [
    f for ns in (tl, tl.plots, tl.layouts, tl.findings, tl.Page) for f in list_functions(ns)
]
FUNCTIONS += [
    getattr(tl.Study, name) for name in ("filter", "select", "sql", "raw", "earned", "filter_tasks")
]


def test_every_parameter_is_documented():
    undocumented = [
        f"{function.__module__}.{function.__name__}: {name}"
        for function in FUNCTIONS
        for name in list_parameters(function)
        if not re.search(rf"\b{name}:|`{name}`", function.__doc__ or "")
    ]
    assert undocumented == []


@pytest.mark.xdist_group("demo runs")
def test_the_examples_run(demo_workspace, tmp_path):
    study = tl.load("runs/demo")
    for step in (1, 2):
        run = generate_run("ant", "default", PlantedParameters(step, 0.3, 0), n_tasks=12)
        (tmp_path / f"step_{step}.json").write_text(json.dumps(run))
    sweep = tl.load("step_*.json", factor_pattern="step_{step}")
    outcomes = build_package({("en", "airline"): {"0": 1}})
    (tmp_path / "benchmark-submission.json").write_text(json.dumps(outcomes))
    package = tl.load("benchmark-submission.json")
    examples = [doctest.DocTestParser().get_examples(f.__doc__ or "") for f in FUNCTIONS]
    assert sum(map(bool, examples)) > 20
    for lines in filter(None, examples):
        with warnings.catch_warnings(action="ignore", category=tl.TaulensWarning):
            exec(
                "".join(line.source for line in lines),
                {"tl": tl, "pl": pl, "study": study, "sweep": sweep, "package": package},
            )
        plt.close("all")


@pytest.mark.parametrize(
    "function",
    [f for f in list_functions(tl) if {"study", "pairs", "baseline"} & {*list_parameters(f)[:1]}],
    ids=lambda function: function.__name__,
)
def test_a_frame_in_place_of_a_study_is_refused(function):
    signature = inspect.signature(function)
    required = [p for p in signature.parameters.values() if p.default is p.empty and p.kind < 2]
    keywords = {"over": "step"} if function is tl.estimate_trend else {}
    with pytest.raises(tl.InputError, match=r"must be of type .*got a value of type DataFrame"):
        function(*[pl.DataFrame()] * len(required), **keywords)
