"""The diagnosis of the paper's runs, against a reference that was checked by replay."""

import csv
import json

import polars as pl
import pytest

import taulens as tl

pytestmark = pytest.mark.xdist_group("paper")

REFERENCE_NAMES = {
    "device fix not done": "missing write",
    "account fix not done": "missing write",
    "toggled back": "missing write",
    "harmful write": "extra write",
    "write errored": "write error",
    "string not said": "missing communication",
    "step limit": "early termination",
    "error limit": "early termination",
}


def test_every_failure_has_a_cause_and_it_is_that_of_the_reference(paper, data):
    findings = tl.diagnose_failures(paper, per_simulation=True)
    assert findings.remove(cause="unexplained").n_unique(["run", "simulation_id"]) == 3651
    findings = pl.concat(
        [findings, tl.diagnose_failures(tl.load(data / "study"), per_simulation=True)],
        how="diagonal_relaxed",
    )
    causes = dict(findings.group_by("simulation_id").agg("cause").rows())
    with open(data / "expected" / "failure-causes.csv", newline="") as file:
        matches = [
            set(causes[row["simulation_id"]])
            == {
                REFERENCE_NAMES.get(name, name).replace(" ", "_")
                for name in row["cause"].split("|")
            }
            for row in csv.DictReader(file)
        ]
    assert len(matches) == 1043
    assert sum(matches) >= 0.98 * len(matches)


def test_counts_of_gpt_4_1(paper):
    rates = tl.diagnose_failures(paper.filter(agent="gpt-4.1", mode="default"))
    assert rates.filter(domain="airline")["cause", "n_simulations", "estimate"].rows()[:3] == [
        ("extra_write", 33, pytest.approx(33 / 200)),
        ("missing_write", 27, pytest.approx(27 / 200)),
        ("wrong_argument", 27, pytest.approx(27 / 200)),
    ]
    assert rates.filter(domain="telecom", cause="missing_write")["n_never_mentioned"].item() == 167


def test_the_parts_of_a_gap_sum_to_it(paper):
    study = paper.filter(agent="gpt-4.1", domain="telecom", mode=["default", "solo"])
    parts = dict(tl.split_gaps_by_cause(study)["cause", "estimate"].rows())
    assert sum(parts.values()) == pytest.approx(79 / 456)
    assert parts["missing_transfer"] == pytest.approx(-0.045, abs=5e-4)
    assert parts["extra_write"] == pytest.approx(-0.027, abs=5e-4)


def test_forged_database_passes_are_found_and_honest_ones_are_not(paper, data, save):
    forged_ids, paths = set(), []
    for domain in ("airline", "retail"):
        run = json.loads((data / "study" / f"gpt-4.1_{domain}.json").read_text())
        for simulation in run["simulations"]:
            reward_info = simulation["reward_info"]
            if not reward_info["db_check"]["db_match"]:
                reward_info |= {"reward": 1.0, "db_check": {"db_match": True, "db_reward": 1.0}}
                forged_ids.add(simulation["id"])
        paths.append(save(run, f"{domain}.json"))
    found = tl.audit(tl.load(paths)).filter(check="implausible-pass", severity="error")
    assert len(forged_ids) == 16
    assert set("\n".join(found["simulation_ids"]).splitlines()) == forged_ids
    honest = tl.audit(paper.filter(domain=["airline", "retail"]), everything=True)
    counts = honest.filter(check="implausible-pass").group_by("status").agg(pl.col("count").sum())
    assert dict(counts.rows()) == {"passed": 1_785, "not checked": 1_835 - 1_785}
