import json

import pytest

import taulens as tl
from builders import build_one_trial_run

CLEAN_REVIEW = {"summary": "Fine.", "errors": [], "cost": 0.1}
FAILED_REVIEW = {"summary": "", "errors": [], "cost": None}


def build_review(severity, source="user", tags=("hallucination",)):
    error = {"source": source, "severity": severity, "error_tags": tags, "turn_idx": 1}
    return CLEAN_REVIEW | {"errors": [error], "user_error": source == "user"}


def load_reviewed_run(save, reviews, **fields):
    content = build_one_trial_run(*[1] * len(reviews))
    for simulation, review in zip(content["simulations"], reviews, strict=True):
        simulation |= {"review": review, **fields}
    return tl.load(save(content))


def get_review_rates(study):
    rows = tl.user_errors(study).filter(source="review")["severity", "estimate", "n_assessed"]
    return {severity: (estimate, count) for severity, estimate, count in rows.rows()}


def test_severities_are_counted_separately_and_a_failed_review_is_not_clean(save):
    reviews = [CLEAN_REVIEW, FAILED_REVIEW, build_review("critical", "agent")]
    reviews += map(build_review, ("minor", "critical_helped", "critical_hindered"))
    study = load_reviewed_run(save, reviews, hallucination_retries_used=2)
    assert get_review_rates(study) == {"total": (0.6, 5), "critical": (0.2, 5), "helped": (0.2, 5)}
    rates = tl.user_errors(study)
    assert set(rates["n_discarded"]) == {12}
    assert "Failed reviews, counted as not assessed: 1." in rates["notes"][-1].splitlines()


def test_an_error_with_several_tags_counts_for_each_kind(save):
    reviews = [build_review("minor", tags=tags) for tags in (["b", "a"], ["b"], [])]
    rates = tl.user_errors(load_reviewed_run(save, [*reviews, CLEAN_REVIEW]), by="kind")
    assert rates.filter(source="review", severity="total")["kind", "estimate"].rows() == [
        ("a", 0.25),
        ("b", 0.5),
        ("other", 0.25),
    ]


def test_a_critical_verdict_that_tau2_failed_to_parse_is_recovered(save):
    content = build_one_trial_run(0, 0)
    replies = [f"```json\n{json.dumps(build_review('critical_hindered'))}\n```", "Sorry {"]
    for simulation, reply in zip(content["simulations"], replies, strict=True):
        reasoning = f"Failed to parse LLM response: 1 error {{'a'}}. Response: {reply}"
        errors = [{"turn_idx": -1, "reasoning": reasoning}]
        simulation["user_only_review"] = FAILED_REVIEW | {"errors": errors, "cost": 0.1}
    assert get_review_rates(tl.load(save(content)))["critical"] == (1, 1)


def test_a_reviewed_copy_and_a_standalone_file_apply_to_the_same_run(save, tmp_path):
    content = build_one_trial_run(1, 1, 1, 1)
    first, second, *_ = content["simulations"]
    save(content, "results.json")
    reviewed = [first | {"review": build_review("minor")}]
    save(content | {"simulations": reviewed}, "results_reviewed.json")
    entries = [{"simulation_id": id_, "review": CLEAN_REVIEW} for id_ in (second["id"], "unknown")]
    save({"mode": "user", "reviews": entries}, "review.json")
    study = tl.load(tmp_path)
    assert study.runs.height == 1
    with pytest.warns(tl.TaulensWarning, match=r"In review\.json, .* matches 1 id: unknown"):
        row = tl.user_errors(study).filter(source="review", severity="total").row(0, named=True)
    assert (row["estimate"], row["n_assessed"]) == (0.5, 2)
    assert "matches 1 id: unknown" in row["notes"]


def test_editing_a_review_file_does_not_change_a_loaded_study(save, tmp_path):
    content = build_one_trial_run(1)
    entry = {"simulation_id": content["simulations"][0]["id"], "review": CLEAN_REVIEW}
    paths = save(content), save({"mode": "user", "reviews": [entry]}, "review.json")
    study = tl.load(paths)
    save({"mode": "user", "reviews": [entry | {"review": build_review("minor")}]}, "review.json")
    assert get_review_rates(study)["total"] == (0, 1)
    assert get_review_rates(tl.load(paths))["total"] == (1, 1)
