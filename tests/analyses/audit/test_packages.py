import hashlib
import io
import tarfile

import polars as pl
import pytest

import taulens as tl
from builders import build_one_trial_run


@pytest.fixture
def build_package(save, tmp_path):
    def write_package(agent, listed=None):
        for role, members in (("agent", agent), ("reviewer", {"rubric.md": b"The answer."})):
            listed_members = listed if listed and role == "agent" else members
            inventory = [
                {
                    "path": name,
                    "sha256": hashlib.sha256(data).hexdigest(),
                    "size": len(data),
                    "executable": False,
                }
                for name, data in listed_members.items()
            ]
            directory = save({"files": inventory}, f"pack/inventories/{role}.json").parents[1]
            with tarfile.open(directory / f"{role}.tar.gz", "w:gz") as archive:
                for name, data in members.items():
                    entry = tarfile.TarInfo(name)
                    entry.size = len(data)
                    archive.addfile(entry, io.BytesIO(data))
        return directory

    return write_package


@pytest.mark.parametrize(
    ("agent", "listed", "checks"),
    [
        ({"task.md": b"Help."}, None, []),
        ({"task.md": b"Hack."}, {"task.md": b"Help."}, ["inventory-mismatch"]),
        ({"../task.md": b"Help."}, None, ["inventory-mismatch"]),
        ({"notes.md": b"The answer."}, None, ["reviewer-leak"]),
    ],
)
def test_a_bundle_is_checked_against_its_inventory_without_extraction(
    build_package, audit_paths, tmp_path, agent, listed, checks
):
    assert audit_paths(build_package(agent, listed))["check"].to_list() == checks
    assert not list(tmp_path.rglob("*.md"))


def test_a_packages_rows_give_each_task_its_budget(build_package, save, audit_paths):
    directory, content = build_package({"task.md": b"Help."}), build_one_trial_run(1, 1)
    for simulation, seconds in zip(content["simulations"], (700, 701), strict=True):
        simulation["duration"] = seconds
    budgets = [{"max_llm_calls": 35, "timeout_sec": seconds} for seconds in (600, 900)]
    pl.DataFrame({"task_id": ["t0", "t1"], "execution_budget": budgets}).write_parquet(
        directory / "rows.parquet"
    )
    findings = audit_paths(directory, save(content), check="over-budget")
    assert findings["simulation_ids"].item() == content["simulations"][0]["id"]


def test_editing_a_packages_budgets_does_not_change_a_loaded_study(build_package, save):
    path = build_package({"task.md": b"Help."}) / "rows.parquet"
    pl.DataFrame({"execution_budget": [{"timeout_sec": 600}]}).write_parquet(path)
    content = build_one_trial_run(1)
    content["simulations"][0]["duration"] = 700
    study = tl.load(path.parent, save(content))
    pl.DataFrame({"execution_budget": [{"timeout_sec": 900}]}).write_parquet(path)
    assert tl.budgets(study).filter(budget="declared")["estimate", "n_over"].rows() == [(0, 1)]


def test_a_malformed_budget_fails_only_the_analyses_that_use_it(build_package, save):
    path = build_package({"task.md": b"Help."}) / "rows.parquet"
    pl.DataFrame({"execution_budget": [{"max_llm_calls": -1}]}).write_parquet(path)
    study = tl.load(path.parent, save(build_one_trial_run(1, 0)))
    assert tl.summary(study)["estimate"].to_list() == [0.5]
    for analyze in (tl.budgets, tl.audit):
        with pytest.raises(tl.InputError, match=r"rows\.parquet: in an execution_budget"):
            analyze(study)
