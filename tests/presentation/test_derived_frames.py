"""Results that a user has concatenated, joined or filtered."""

import polars as pl
import pytest

import taulens as tl
from builders import build_one_trial_run

pytestmark = pytest.mark.xdist_group("presentation")


def test_concatenated_summaries_keep_their_domains_apart(save):
    runs = {"air": (1, 0), "shop": (1, 1)}
    paths = [save(build_one_trial_run(*o, domain=d), f"{d}.json") for d, o in runs.items()]
    _, first, second = tl.findings.scores(pl.concat(tl.summary(tl.load(path)) for path in paths))
    assert first.startswith("On air, pass^1 is 50.0%")
    assert second.startswith("On shop, pass^1 is 100.0%")


def test_concatenated_gaps_name_their_separate_families(compute_result):
    lead, *_ = tl.findings.gaps(pl.concat([compute_result("ablation"), compute_result("compare")]))
    assert lead.endswith("within separate families of size 2.")


def test_a_joined_result_has_its_table_but_no_macros(compute_result, tmp_path):
    gaps = compute_result("ablation")
    joined = gaps.join(compute_result("summary"), on=["run", "k"], maintain_order="left")
    assert tl.layouts.gaps(joined) == tl.layouts.gaps(gaps)
    with pytest.raises(tl.InputError, match="joins several results"):
        tl.Page(tmp_path).numbers("gap", joined)


def test_a_coordination_macro_has_the_unit_of_its_row(compute_result, tmp_path):
    dollars = compute_result("coordination").filter(measure="dollars").head(1)
    tl.Page(tmp_path).numbers("extra", dollars.with_columns(estimate=0.0145))
    assert r"Dollars}{\$0.0145}" in (tmp_path / "numbers.tex").read_text("utf-8")


def test_filtered_endings_keep_the_total_of_their_run(save):
    content = build_one_trial_run(1, 1, 1, 0)
    content["simulations"][-1]["termination_reason"] = "max_steps"
    counts = tl.endings(tl.load(save(content))).filter(ending="max_steps")
    assert tl.findings.endings(counts) == [
        "The selected rows (max_steps) hold 1 of the 4 conversations in 1 run."
    ]


def test_a_filtered_out_weakness_is_not_reported_as_absent(compute_result):
    lead, *_ = tl.findings.weak_checks(compute_result("weak_checks").filter(kind="too-short"))
    assert lead.startswith("Required strings")


def test_integral_floats_and_a_null_seed_are_valid_arguments(labelled_study):
    assert tl.power(labelled_study, tasks=100.0).equals(tl.power(labelled_study, tasks=100))
    assert tl.difficulty(labelled_study, k=1.0).equals(tl.difficulty(labelled_study, k=1))
    assert tl.label_sample(labelled_study, size=8, seed=None).height == 8
