"""The benchmark cases: every command, notebook and public function except `fetch`.

A case is a name and an untimed setup function, which returns a callable. For a command, that
callable builds the command line of each measurement. For a function, it is the call to time.
"""

import inspect
import shutil
import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import polars as pl

import taulens as tl
from taulens.cli import app
from taulens.report.notebooks import SECTIONS
from taulens.synthetic import write_demo

FILE_LOOP = "import sys, pathlib\nfor file in pathlib.Path(sys.argv[1]).rglob('*.json'):\n    "
JSON_LOAD = "import json\n" + FILE_LOOP + "json.load(open(file))"
COMPUTE_METRICS = (
    "from tau2.data_model.simulation import Results\n"
    "from tau2.metrics.agent_metrics import compute_metrics\n"
    + FILE_LOOP
    + "compute_metrics(Results.load(file))"
)
# `analyze_results` writes figures into its input directory, so it gets a directory of symlinks.
ANALYZE_RESULTS = (
    "from experiments.hyperparam.analyze_results import analyze_results\n"
    "import sys, pathlib, tempfile\nlinks = pathlib.Path(tempfile.mkdtemp(dir=sys.argv[2]))\n"
    + FILE_LOOP
    + "(links / file.name).symlink_to(file.resolve())\nanalyze_results(links)"
)
EVALUATE_TRAJECTORIES = (
    "from tau2.scripts.evaluate_trajectories import evaluate_trajectories\n"
    "import sys\nevaluate_trajectories([sys.argv[1]])"
)
QUERY = "select name, avg(error::int) from tool_calls group by all"


@dataclass
class Inputs:
    runs: Path
    temporary_directory: Path
    submissions: Path | None
    domain: Path | None
    peer_python: str | None

    def create_directory(self):
        return Path(tempfile.mkdtemp(dir=self.temporary_directory))

    @property
    def replay_file(self):
        return self.temporary_directory / "replay.json"

    def load_study(self):
        return tl.load(self.runs, conversations=True)

    @cached_property
    def run_pair(self):
        """The paths of the first and last run of one domain, which may be equal."""
        runs = self.load_study().runs
        return runs.filter(domain=runs["domain"][0])["path"].gather([0, -1]).to_list()

    @cached_property
    def simulation_id(self):
        return self.load_study().simulations["simulation_id"][0]

    @cached_property
    def labels(self):
        """A synthetic label file, for timing only, that marks every conversation as error-free."""
        study = self.load_study()
        sample = tl.label_sample(study).with_columns(kind=pl.lit("none"))
        return tl.write_label_sample(study, sample, self.create_directory())

    @cached_property
    def sweep(self):
        """The demo, for the analyses that need a numeric factor."""
        directory = self.create_directory() / "demo"
        write_demo(directory)
        return directory

    @cached_property
    def report(self):
        return tl.build_report(
            self.runs, out=self.create_directory(), sections=["comparisons"]
        ).parent

    def require_option(self, name):
        if not (directory := getattr(self, name)):
            raise RuntimeError(f"--{name.replace('_', '-')} is required.")
        return directory

    def copy_domain(self):
        return shutil.copytree(self.require_option("domain"), self.create_directory() / "domain")


def iter_peer_cases(inputs):
    peer_python = inputs.peer_python
    programs = {"json.load": (sys.executable, JSON_LOAD)}
    if peer_python:
        programs |= {"compute_metrics": (peer_python, COMPUTE_METRICS)}
        programs |= {"analyze_results": (peer_python, ANALYZE_RESULTS)}
        programs |= {"evaluate-trajs": (peer_python, EVALUATE_TRAJECTORIES)}

    def prepare_program(python, code):
        return lambda: [python, "-c", code, inputs.runs, inputs.temporary_directory]

    for name, (python, code) in programs.items():
        yield name, partial(prepare_program, python, code)


def iter_command_cases(inputs):
    runs = inputs.runs
    # A callable argument is evaluated for each measurement.
    output_option = ("--out", inputs.create_directory)
    arguments = dict.fromkeys(app.commands.keys() - {"fetch"}, lambda: [runs]) | {
        "--help": list,
        "cache": list,
        "compare": lambda: inputs.run_pair,
        "corrected-rate": lambda: [runs, "--labels", inputs.labels],
        "demo": lambda: output_option,
        "diff": lambda: inputs.run_pair,
        "export": lambda: [runs, "--format", "chat", "--outcome", "pass"],
        "lab": lambda: [runs, "--no-launch", *output_option],
        "label-sample": lambda: [runs, *output_option],
        "leaderboard": lambda: [inputs.require_option("submissions")],
        "replay": lambda: [
            runs,
            "--python",
            inputs.require_option("peer_python"),
            "--out",
            inputs.replay_file,
        ],
        "report": lambda: [runs, *output_option],
        "review": lambda: [runs, "--dry-run"],
        "show": lambda: [runs, "--simulation", inputs.simulation_id],
        "sql": lambda: [QUERY, runs],
        "tables": list,
        "trend": lambda: [inputs.sweep, "--over", "step"],
        "verify": lambda: [inputs.report, "--inputs", runs],
        "write-manifest": lambda: [inputs.copy_domain(), "--replace"],
    }

    def prepare_command(command, build_arguments):
        argv = [sys.executable, "-m", "taulens", command, *build_arguments()]
        return lambda: [argument() if callable(argument) else argument for argument in argv]

    def build_notebook_arguments(section):
        if section in ("leaderboard", "benchmark", "languages"):
            path = inputs.require_option("submissions")
        else:
            path = inputs.sweep if section == "trend" else runs
        return [path, "--section", section, *output_option]

    for name, build_arguments in sorted(arguments.items()):
        yield name, partial(prepare_command, name, build_arguments)
    for section in SECTIONS:
        build_arguments = partial(build_notebook_arguments, section)
        yield f"notebook {section}", partial(prepare_command, "report", build_arguments)


def iter_function_cases(inputs):
    def load_two_studies():
        return map(tl.load, inputs.run_pair)

    def load_simulations():
        return inputs.load_study().sql("from simulations join runs using (run)")

    arguments = {
        "cache_usage": list,
        "compare": load_two_studies,
        "corrected_rate": lambda: [tl.load(inputs.runs, labels=inputs.labels)],
        "diff": load_two_studies,
        "estimate_benchmark_scores": lambda: [tl.load(inputs.require_option("submissions"))],
        "estimate_difference": lambda: [load_simulations(), "duration"],
        "estimate_mean": lambda: [load_simulations(), "duration"],
        "estimate_trend": lambda: [tl.load(inputs.sweep)],
        "gaps": lambda: [tl.mode_pairs(inputs.load_study())],
        "leaderboard": lambda: [tl.load(inputs.require_option("submissions"))],
        "load": lambda: [inputs.runs],
        "replay_runs": lambda: [inputs.load_study(), inputs.require_option("peer_python")],
        "run_pairs": load_two_studies,
        "show": lambda: [inputs.load_study(), inputs.simulation_id],
        "tables": list,
        "verify": lambda: [inputs.report],
    }
    # These functions write or delete files, and are timed through their commands.
    excluded_prefixes = ("build_report", "clear_cache", "fetch_paper", "register_", "write_")

    keywords = {
        "estimate_difference": {"vary": "mode=default"},
        "estimate_trend": {"over": "step"},
        "replay_runs": {"out": inputs.replay_file},
        "export_conversations": {"format": "chat", "outcome": "pass"},
    }

    def prepare_call(function, build_arguments):
        return partial(function, *build_arguments(), **keywords.get(function.__name__, {}))

    for name in dir(tl):
        function = getattr(tl, name)
        if inspect.isfunction(function) and not name.startswith(("_", *excluded_prefixes)):
            build_arguments = arguments.get(name, lambda: [inputs.load_study()])
            yield f"tl.{name}", partial(prepare_call, function, build_arguments)
