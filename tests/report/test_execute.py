import json
import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest

from builders import build_one_trial_run
from taulens.core.errors import NotebookError
from taulens.report.execute import start_kernel
from taulens.report.notebooks import read_notebook
from taulens.report.parameters import list_parameter_names

pytestmark = pytest.mark.xdist_group("kernel")

COUNT_STUDIES = (
    "import gc, taulens; gc.collect()\n"
    "print(sum(type(item) is taulens.Study for item in gc.get_objects()))"
)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("kernel")
    spec = directory / "kernels/python3/kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": ["false"], "display_name": "Other", "language": "python"}))
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("JUPYTER_PATH", str(directory))
        monkeypatch.setenv("TAULENS_CACHE", str(directory / "cache"))
        with start_kernel(directory) as kernel:
            yield kernel


@pytest.fixture
def get_stdout(kernel, write_notebook):
    def execute_cells(*sources):
        [output] = kernel.execute(write_notebook(*sources), {}).notebook.cells[-1].outputs
        return output.text.strip()

    return execute_cells


def test_notebooks_run_on_this_interpreter_despite_installed_kernels(get_stdout):
    assert get_stdout("import sys; print(sys.executable)") == sys.executable


def test_a_notebook_sees_no_variable_or_setting_of_the_previous_one(get_stdout):
    imports = "import os, warnings, matplotlib.pyplot as plt, polars as pl"
    print_state = (
        "print('secret' in globals(), plt.rcParams['font.size'], plt.rcParams['timezone'], "
        "plt.isinteractive(), plt.get_fignums(), pl.DataFrame([0.123]).__str__(), os.getcwd(), "
        "warnings.filters[0])"
    )
    modify_state = (
        "secret = 1; plt.rcParams.update({'font.size': 99, 'timezone': 'Asia/Tokyo'}); plt.ioff()\n"
        "pl.Config.set_float_precision(1); os.chdir('..'); warnings.simplefilter('ignore')"
    )
    expected = get_stdout(imports, print_state)
    assert get_stdout(imports, modify_state, print_state).startswith("True 99.0 Asia/Tokyo False")
    assert get_stdout(imports, print_state) == expected


def test_no_study_outlives_its_notebook(kernel, write_notebook, get_stdout, save):
    paths = [
        str(save(build_one_trial_run(1, 0, mode=mode), f"{mode}.json"))
        for mode in ("default", "solo")
    ]
    notebook = write_notebook(
        "import taulens as tl; study = tl.load(paths)",
        "tl.breakdown(study, by='action'); tl.user_errors(study); study",
        COUNT_STUDIES,
        "(lambda local_study: tl.Page().require(False, 'Stop.'))(study)",
    )
    cells = kernel.execute(notebook, {"paths": paths}).notebook.cells
    assert int(cells[-2].outputs[0].text) > 0
    assert get_stdout(COUNT_STUDIES) == "0"


def test_warnings_leave_no_trace_in_the_executed_notebook(kernel, write_notebook):
    notebook = write_notebook(
        "import os, sys, warnings, taulens",
        "print('a', flush=True)\n"
        "warnings.warn(sys.prefix, taulens.TaulensWarning); warnings.warn(os.getcwd())\n"
        "print(sys.prefix, file=sys.stderr, flush=True); print('b')",
    )
    first, second = kernel.execute(notebook, {}), kernel.execute(notebook, {})
    assert first.warnings == second.warnings == [sys.prefix]
    assert [output.text for output in first.notebook.cells[-1].outputs] == ["a\nb\n"]
    assert nbformat.writes(first.notebook) == nbformat.writes(second.notebook)


def test_only_declared_parameters_are_injected_and_figure_dir_is_not_stored(kernel, write_notebook):
    notebook = write_notebook(
        "print(len(figure_dir), query, 'venue' in globals())",
        parameters="figure_dir = None\nquery = 'k=1'",
    )
    parameters = {"figure_dir": "/tmp/x", "query": "k=2", "venue": "acl"}
    executed = kernel.execute(notebook, parameters).notebook
    assert executed.cells[-1].outputs[0].text == "6 k=2 False\n"
    assert "/tmp/x" not in nbformat.writes(executed)


def test_lab_copies_read_the_users_runs_from_any_directory(kernel, cli, save, tmp_path):
    save(build_one_trial_run(1, 0, 0, 0), "my runs/a.json")
    cli("lab", "my runs", "--no-launch")
    assert "25.0%" in str(kernel.execute(tmp_path / "lab/my-runs/coverage.ipynb", {}).notebook)


def test_a_kernel_that_dies_is_reported(write_notebook, tmp_path):
    def execute_exit():
        with start_kernel(tmp_path) as kernel:
            kernel.execute(write_notebook("import os; os._exit(1)"), {})

    with pytest.raises(NotebookError, match="kernel stopped"), ThreadPoolExecutor() as executor:
        executor.submit(execute_exit).result()  # The shared kernel's event loop is on this thread.


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a = 1; b: int = 2\nc, d = 3, 4", {"a", "b", "c", "d"}),
        ("a = dict(\nb=1)\nc = '''\nd = 2'''\na['e'] = c", {"a", "c"}),
        ("%load_ext autoreload\na = 1", {"a"}),
    ],
)
def test_parameter_names_are_the_top_level_assignments(write_notebook, source, expected):
    assert list_parameter_names(read_notebook(write_notebook(parameters=source))) == expected
