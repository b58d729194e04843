import pytest
from scipy import stats

import taulens as tl
from builders import INFRA, build_run
from taulens.stats.rates import compute_enrichment_p

FIRST = {f"t{n}": [int(n >= 18)] for n in range(40)}
RERUN_OF_FAILURES = {f"t{n}": [int(n < 6)] for n in range(18)}


@pytest.fixture
def load_merged(save):
    def load_study(rule, *contents):
        for index, content in enumerate(contents):
            save(content, f"runs/{index}.json")
        return tl.load(save(f'[[runs]]\npath = "runs"\nmerge = "{rule}"', "study.toml"))

    return load_study


def test_the_enrichment_p_is_the_hypergeometric_tail():
    assert compute_enrichment_p(114, 40, 20, 14) == pytest.approx(
        stats.hypergeom.sf(13, 114, 40, 20)
    )


@pytest.mark.parametrize("is_reversed", [False, True])
def test_a_rerun_of_failed_tasks_has_no_gap_against_its_first_run(save, is_reversed):
    studies = [
        tl.load(save(build_run(FIRST), "a.json")),
        tl.load(save(build_run(RERUN_OF_FAILURES), "b.json")),
    ]
    pairs = tl.run_pairs(*(reversed(studies) if is_reversed else studies))
    [row] = tl.gaps(pairs).to_dicts()
    assert (row["estimate"], row["p_value"]) == (None, None)
    assert "selected by outcome" in row["notes"]
    with pytest.warns(tl.TaulensWarning, match="selected by outcome"):
        assert tl.task_gaps(pairs).is_empty()
    assert "selected by outcome" in tl.findings.gaps(tl.gaps(pairs))[1]


def test_a_subset_that_ignores_outcomes_keeps_its_gap(save):
    subset = build_run({f"t{n}": [1] for n in range(0, 40, 2)})
    gaps = tl.compare(tl.load(save(build_run(FIRST), "a.json")), tl.load(save(subset, "b.json")))
    assert gaps["estimate"].item() == 9 / 20


def test_another_agent_on_the_failed_tasks_keeps_its_gap_with_a_caveat(save):
    other = build_run(RERUN_OF_FAILURES, agent="b")
    gaps = tl.compare(tl.load(save(build_run(FIRST), "a.json")), tl.load(save(other, "b.json")))
    assert gaps["estimate"].item() == pytest.approx(1 / 3)
    assert "biased against agent-a/shop" in gaps["notes"].item()


@pytest.mark.parametrize(("rule", "score"), [("last", 28 / 40), ("all", 25 / 40)])
def test_a_merged_rerun_is_marked_audited_and_not_compared(load_merged, save, rule, score):
    study = load_merged(rule, build_run(FIRST), build_run(RERUN_OF_FAILURES))
    summary = tl.summary(study)
    assert summary["estimate", "outcome_selection"].row(0) == (score, "merged")
    assert "inflated by reruns" in tl.layouts.scores(summary).rows[0][0]
    assert "selective-retries" in tl.audit(study).filter(severity="warning")["check"]
    other = tl.load(save(build_run(FIRST, agent="b"), "other.json"))
    assert tl.compare(other, study)["estimate"].item() is None


@pytest.mark.parametrize("rule", ["first", "fill"])
def test_a_rerun_that_replaces_no_failure_is_not_marked(load_merged, rule):
    study = load_merged(rule, build_run(FIRST), build_run(RERUN_OF_FAILURES))
    assert tl.summary(study)["estimate", "outcome_selection"].rows() == [(22 / 40, None)]
    assert "selective-retries" not in tl.audit(study)["check"]


def test_a_rerun_of_infra_errors_is_not_marked_when_merged(load_merged):
    with_infra_errors = {name: [trial or INFRA] for name, [trial] in FIRST.items()}
    study = load_merged("last", build_run(with_infra_errors), build_run(RERUN_OF_FAILURES))
    assert tl.summary(study)["estimate", "outcome_selection"].rows() == [(28 / 40, None)]


@pytest.mark.parametrize("is_rerun_first", [False, True])
def test_fill_replaces_only_infra_errors_and_missing_trials(load_merged, is_rerun_first):
    first = build_run({"a": [0, INFRA], "b": [1], "c": [0, 0], "d": [INFRA, INFRA], "e": [1, 1]})
    rerun = build_run({"a": [1, 0], "b": [INFRA, 0], "c": [1, 1], "d": [1, INFRA]})
    study = load_merged("fill", *([rerun, first] if is_rerun_first else [first, rerun]))
    trials = study.simulations.sort("task_id", "trial").group_by("task_id", maintain_order=True)
    assert trials.agg("trial", "reward").rows() == [
        ("a", [0, 1], [0, 1]),
        ("b", [0, 1], [1, 0]),
        ("c", [0, 1], [0, 0]),
        ("d", [0, 1], [None, 1]),
        ("e", [0, 1], [1, 1]),
    ]
    assert not study.runs["partial"].item()
    assert "Reruns fill 2 crashed and 1 missing trials" in study.runs["notes"].item()
