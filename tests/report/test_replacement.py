import shutil

import pytest

import taulens as tl
from builders import build_one_trial_run


@pytest.fixture
def build_report(tmp_path, stub_kernels):
    def build_coverage_report(path, **options):
        return tl.build_report(tmp_path / path, out=tmp_path, sections=["coverage"], **options)

    return build_coverage_report


def test_a_derived_name_never_replaces_the_report_of_another_directory(
    save, build_report, tmp_path, cache
):
    save(build_one_trial_run(1), "a/runs/results.json")
    save(build_one_trial_run(0), "b/runs/results.json")
    save(build_one_trial_run(0, agent="c"), "c/runs/other.json")
    build_report("a/runs")
    original_page = (tmp_path / "reports/runs/index.html").read_bytes()
    with pytest.raises(tl.InputError, match=r"made from .*a/runs.*--name"):
        build_report("b/runs")
    # A report of release 0.1.0 has only the cached input root.
    shutil.rmtree(cache / "report-sources")
    with pytest.raises(tl.InputError, match=r"made from .*a/runs"):
        build_report("b/runs")
    shutil.rmtree(cache)
    with pytest.raises(tl.InputError, match="made from other inputs"):
        build_report("c/runs")
    assert (tmp_path / "reports/runs/index.html").read_bytes() == original_page
    build_report("c/runs", name="runs")
    assert (tmp_path / "reports/runs/index.html").read_bytes() != original_page


def test_a_report_is_replaced_after_its_runs_change_or_move(save, build_report, tmp_path):
    save(build_one_trial_run(1), "a/runs/first.json")
    build_report("a/runs")
    save(build_one_trial_run(0, agent="b"), "a/runs/first.json")
    assert "b/shop" in build_report("a/runs").read_text("utf-8")
    (tmp_path / "a").rename(tmp_path / "moved")
    assert build_report("moved/runs").exists()


def test_byproducts_and_crlf_neither_fail_verify_nor_block_a_report(
    save, build_report, cli, tmp_path
):
    save("task_id,reward\nt0,1\n", "runs/a.csv")
    build_report("runs")
    for file in tmp_path.rglob("*"):
        if file.is_file() and file.suffix not in (".png", ".pdf"):
            file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    byproducts = [
        save("x", "reports/runs/notebooks/.ipynb_checkpoints/1-checkpoint.ipynb"),
        save("x", "figures/runs/numbers.aux"),
    ]
    process = cli("verify", "reports/runs")
    assert process.returncode == 0
    assert "apart from line endings" in process.stderr
    build_report("runs")
    assert [file.read_text() for file in byproducts] == ["x", "x"]
    (tmp_path / "figures/runs/numbers.tex").write_bytes(b"% edited\r\n")
    assert cli("verify", "reports/runs").returncode == 1
    with pytest.raises(tl.InputError, match=r"numbers\.tex"):
        build_report("runs")
