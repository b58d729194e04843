from pathlib import Path

import nbformat
import pytest

import taulens as tl
from builders import INFRA, build_one_trial_run
from latex import compile_latex
from taulens.core.errors import NotebookError
from taulens.report.manifest import read_manifest

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
MARKUP = "=1+1 <script>alert(1)<\\script> <img src=x onerror=alert(1)> $x$ \\input{a} `y` \x1b[31m"


@pytest.fixture
def write_config(save):
    def write_study(notebook, settings=""):
        save(build_one_trial_run(1), "a.json")
        return save(f'[report]\nsections = ["{notebook.name}"]\n{settings}', "study.toml")

    return write_study


def test_text_from_runs_is_escaped_and_credentials_are_removed(
    save, tmp_path, open_offline, read_outputs
):
    content = build_one_trial_run(1, 0, agent=MARKUP, args={"api_key": "sk-12345678"})
    content["simulations"][0]["messages"][1]["content"] = f"{MARKUP} Yes, proceed. ###STOP###"
    out = tmp_path / "{out}"
    page = open_offline(tl.build_report(save(content, "{a} b/r.json").parent, out=out, name="it's"))
    expected_text = MARKUP.replace("\x1b", r"\x1b")
    assert expected_text in page.inner_text("main")
    assert page.locator("img[src=x], script").count() == 0
    assert page.locator("section", has_text="No ablation").first.locator("> *").count() == 2
    page.click("text=transcript")
    assert expected_text in page.inner_text(":target .by-user")
    assert page.locator("img, script").count() == 0
    for path, data in read_outputs(out).items():
        assert b"sk-1234" not in data
        assert path.suffix in (".png", ".pdf") or b"\x1b" not in data
    first_row = (out / "figures/it's/scores.csv").read_text("utf-8").splitlines()[1]
    assert first_row.removeprefix('"').startswith("'=1+1")
    compile_latex(out / "figures/it's")


def test_a_failed_notebook_is_named_and_the_existing_report_is_unchanged(
    tmp_path, write_notebook, write_config, read_outputs
):
    out, source = tmp_path / "out", "open(figure_dir + '/plot.txt', 'w').write({!r})"
    config = write_config(write_notebook(source.format("old")))
    tl.build_report(config, out=out)
    expected = read_outputs(out)
    write_notebook(source.format("new"), "1 / 0")
    with pytest.raises(NotebookError, match=r"custom}.ipynb failed in cell 3 \(`1 / 0`\): ZeroDiv"):
        tl.build_report(config, out=out)
    assert read_outputs(out) == expected


def test_a_custom_notebook_receives_parameters_and_forwards_figures_and_warnings(
    tmp_path, write_notebook, write_config
):
    notebook = write_notebook(
        "print('over', threshold, paths)",
        "import matplotlib.pyplot as plt; plt.plot([1]);",
        "import warnings, taulens; warnings.warn('Omitted.', taulens.TaulensWarning)",
    )
    config = write_config(notebook, 'each = "threshold"\nparameters = { threshold = [5] }')
    with pytest.warns(tl.TaulensWarning, match=r"custom}\.ipynb: Omitted\."):
        [page] = tl.build_reports(config, out=tmp_path / "out", name="r")
    assert "over 5 [&#x27;study.toml&#x27;]" in page.read_text("utf-8")
    assert "data:image/png" in page.read_text("utf-8")


@pytest.mark.usefixtures("stub_kernels")
def test_each_value_of_a_list_parameter_gets_a_report(tmp_path, write_notebook, write_config):
    config = write_config(write_notebook(), 'each = "threshold"\nparameters.threshold = [3, 5]')
    pages = tl.build_reports(config, out=tmp_path / "out", name="r", parameters={"paths": ["x"]})
    assert {p.parent.name: read_manifest(p.parent).parameters.custom_parameters for p in pages} == {
        "r-3": {"threshold": 3, "paths": ["x"]},
        "r-5": {"threshold": 5, "paths": ["x"]},
    }


def test_the_report_of_each_domain_contains_only_that_domain(save, cli, tmp_path):
    for domain in ("shop", "bank"):
        save(build_one_trial_run(1, domain=domain), f"runs/{domain}.json")
    assert cli("report", "runs", "--each", "domain", "--section", "comparisons").returncode == 0
    for domain, other_domain in [("shop", "bank"), ("bank", "shop")]:
        page = (tmp_path / f"reports/runs-{domain}/index.html").read_text("utf-8")
        assert f"agent-a/{domain}" in page
        assert f"agent-a/{other_domain}" not in page


def test_custom_notebooks_run_only_if_the_config_file_is_the_path(
    tmp_path, write_notebook, write_config
):
    write_config(write_notebook("open('executed', 'w')"))
    with pytest.raises(tl.InputError, match="If you trust it"):
        tl.build_report(tmp_path, out=tmp_path / "out")


def test_a_report_never_replaces_a_users_files(save, tmp_path):
    figure = save("my figure", "figures/run/plot.svg")
    with pytest.raises(tl.InputError, match=r"did not write.*plot\.svg"):
        tl.build_report(save(build_one_trial_run(1)), out=tmp_path)
    assert figure.read_text() == "my figure"


@pytest.mark.parametrize("name", ["..", "a/b", "", "/tmp"])
def test_a_name_cannot_be_a_path(save, tmp_path, name):
    with pytest.raises(tl.InputError, match="`name` must be a directory name"):
        tl.build_report(save(build_one_trial_run(1)), out=tmp_path, name=name)


def test_a_mistyped_infra_error_rule_is_rejected(save, tmp_path):
    with pytest.raises(tl.InputError, match=r"`infra_errors` must be .*; got 'dorp'"):
        tl.build_report(save(build_one_trial_run(1)), out=tmp_path, infra_errors="dorp")


def test_an_undeclared_parameter_is_rejected(tmp_path, write_notebook, write_config):
    config = write_config(write_notebook(), "parameters = { typo = 1 }")
    with pytest.raises(tl.InputError, match="has a parameter 'typo'"):
        tl.build_report(config, out=tmp_path)


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_builtin_notebooks_contain_no_output(path):
    assert not any(cell.get("outputs") for cell in nbformat.read(path, as_version=4).cells)


@pytest.mark.parametrize(
    "runs",
    [
        [build_one_trial_run()],
        [
            build_one_trial_run(INFRA, None),
            build_one_trial_run(None, None, mode="solo") | {"tasks": []},
        ],
    ],
    ids=["no simulations", "no pairs"],
)
def test_a_report_without_any_score_renders(save, tmp_path, runs):
    paths = [save(content, f"{index}.json") for index, content in enumerate(runs)]
    page = tl.build_report(*paths, out=tmp_path, infra_errors="drop").read_text("utf-8")
    assert "No run has a score" in page
