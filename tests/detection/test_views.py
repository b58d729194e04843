import gc
import weakref

import polars as pl

import taulens as tl
from builders import INFRA, build_message, build_one_trial_run
from taulens.detection.views import build_assessments, build_detections

REVIEW = {
    "summary": "Invents an order.",
    "errors": [{"source": "user", "severity": "minor", "error_tags": ["a", "b"], "turn_idx": 1}],
}


def test_every_source_has_assessments_and_detections(save):
    content = build_one_trial_run(0, 1, INFRA)
    first, second, _ = content["simulations"]
    first["messages"] = [
        build_message("assistant", "Hi"),
        build_message("user", "<think>No.</think> Hello"),
    ]
    first["review"] = REVIEW
    labels = f"simulation_id,kind,labelled_by\n{first['id']},none,model\n{second['id']},loop,model"
    study = tl.load(save(content), labels=save(labels, "labels.csv"))

    assessments = build_assessments(study)
    assert assessments.remove(pl.col("source").str.ends_with("rules"))[
        "task_id", "source", "labeller", "kind"
    ].rows() == [
        ("t0", "review", None, None),
        ("t0", "labels", "a model", None),
        ("t1", "labels", "a model", None),
    ]
    rule_kinds = [
        "early_stop",
        "invented_identifier",
        "withheld_fact",
        "role_flip",
        "leaked_prompt",
        "loop",
    ]
    assert assessments.filter(source="rules")["task_id", "kind"].rows() == [
        (task_id, kind) for task_id in ("t0", "t1") for kind in rule_kinds
    ]
    columns = ("task_id", "source", "rater", "kind", "actor", "severity", "turn")
    assert build_detections(study).select(columns).rows() == [
        ("t0", "rules", "rules", "leaked_prompt", "user", "minor", 1),
        ("t0", "review", "review", "a, b", "user", "minor", 1),
        ("t1", "labels", "model", "loop", "user", None, None),
    ]


def test_a_solo_run_has_no_assessment_of_the_user(save):
    study = tl.load(save(build_one_trial_run(1, mode="solo")))
    assert build_assessments(study)["source"].to_list() == ["agent_rules"]
    assert build_detections(study).is_empty()


def test_cached_detections_do_not_keep_a_study_alive(save):
    study = tl.load(save(build_one_trial_run(1)))
    tl.user_errors(study)
    reference = weakref.ref(study)
    del study
    gc.collect()
    assert reference() is None
