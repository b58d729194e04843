import json
from random import Random

import polars as pl
import pytest

import taulens as tl
from reviewers import build_completion, build_error, build_run_with_user_texts, review_by_batch
from taulens.stats.rates import estimate_stratified_proportion, extend_to_population

pytestmark = pytest.mark.filterwarnings("ignore::taulens.TaulensWarning")


def flag_errors(text):
    errors = [build_error(text, severity="critical_hindered")] if text == "error" else []
    return build_completion(
        *errors, responsible={"error": "user", "task": "task"}.get(text, "agent")
    )


def test_a_sample_is_proportional_and_pooled_rates_are_weighted_by_population(save, tmp_path):
    save(
        build_run_with_user_texts(["error"] * 30 + ["fine"] * 90, [0] * 30 + [1] * 90),
        "runs/a.json",
    )
    save(build_run_with_user_texts(["error"] * 20, domain="other"), "runs/b.json")
    out = review_by_batch(tl.load(tmp_path / "runs"), tmp_path, flag_errors, size=20)
    study = tl.load(tmp_path / "runs", out)

    def list_rates(by):
        rates = tl.user_errors(study, by=by).filter(source="llm_review", severity="total")
        return rates["estimate", "n_assessed", "n_simulations"].rows()

    assert list_rates("domain") == [(1, 20, 20), (pytest.approx(30 / 120), 20, 120)]
    assert list_rates("user") == [(pytest.approx(50 / 140), 40, 140)]
    # Only the complete review bounds its run's score.
    assert tl.error_impact(study).filter(source="llm_review")["domain"].unique().to_list() == [
        "other"
    ]


def test_the_default_size_gives_the_stated_width(save, tmp_path):
    study = tl.load(
        save(build_run_with_user_texts(["error", "fine"] * 200, [0, 1] * 200), "runs/a.json")
    )
    out = review_by_batch(study, tmp_path, flag_errors)
    rates = tl.user_errors(tl.load(tmp_path / "runs", out)).filter(source="llm_review")
    assert 0.19 < rates["conf_high"][0] - rates["conf_low"][0] <= 0.2


def test_failures_are_divided_by_who_is_responsible(save, tmp_path):
    texts = ["error"] * 2 + ["task"] + ["agent"] * 2 + ["fine"] * 5
    path = save(build_run_with_user_texts(texts, [0] * 5 + [1] * 5), "runs/a.json")
    study = tl.load(path, review_by_batch(tl.load(path), tmp_path, flag_errors))
    shares = tl.attribute_failures(study)
    assert shares["responsible", "estimate"].rows() == [
        ("agent", 0.4),
        ("user", 0.4),
        ("task", 0.2),
    ]
    assert shares["pass_rate", "adjusted_pass_rate"].row(0) == (0.5, 5 / 8)
    assert tl.findings.responsibility(shares)[0].endswith(
        "50.0%, and an estimated 62.5% without such failures."
    )
    bars = [container[0].get_width() for container in tl.plots.responsibility(shares).containers]
    assert bars == pytest.approx([0.5, 0.2, 0.1, 0.2])


def test_labels_of_a_subsample_correct_a_reviewer_that_overflags(save, tmp_path):
    texts = ["error"] * 40 + ["false alarm"] * 80 + ["fine"] * 280
    run = build_run_with_user_texts(texts, [int(text == "fine") for text in texts])
    truth = {s["id"]: text == "error" for s, text in zip(run["simulations"], texts, strict=True)}
    path = save(run, "runs/a.json")

    def overflag(text):
        return build_completion(*[build_error(text)] * (text != "fine"))

    study = tl.load(path, review_by_batch(tl.load(path), tmp_path, overflag, size=200))
    sample = tl.label_sample(study, size=120, by="llm_review")
    kinds = [
        "other" if truth[simulation_id] else "none" for simulation_id in sample["simulation_id"]
    ]
    sample.with_columns(kind=pl.Series(kinds)).write_csv(tmp_path / "labels.csv")
    row = tl.corrected_rate(tl.load(path, labels=tmp_path / "labels.csv")).row(0, named=True)
    reviewed = tl.user_errors(study).filter(source="llm_review").row(0, named=True)
    assert reviewed["estimate"] == pytest.approx(0.3)
    assert row["conf_low"] < 0.1 < row["conf_high"] < reviewed["conf_low"]
    assert (row["n_labelled"], row["n_simulations"], row["domains"]) == (120, 400, "shop")


@pytest.mark.parametrize(
    ("rate", "recall", "false_alarm_rate", "label_count"),
    [(0.05, 0.9, 0.1, 40), (0.25, 0.6, 0.2, 40), (0.45, 0.95, 0.02, 40), (0.25, 0.6, 0.2, 104)],
)
def test_the_corrected_interval_covers_a_planted_rate(rate, recall, false_alarm_rate, label_count):
    random, population, covered_count = Random(0), 2_000, 0
    errors = [index < rate * population for index in range(population)]
    for _ in range(400):
        strata = {True: [], False: []}
        for has_error in random.sample(errors, 104):
            strata[random.random() < (recall if has_error else false_alarm_rate)].append(has_error)
        samples = [
            (len(rows), rows if label_count == 104 else rows[: label_count // 2])
            for rows in filter(None, strata.values())
        ]
        interval = estimate_stratified_proportion([(n, len(s), sum(s)) for n, s in samples], 104)
        _, low, high = extend_to_population(interval, 104, population)
        covered_count += low <= rate <= high
    assert covered_count >= 0.93 * 400


def test_a_batch_reports_failed_lines_and_refuses_other_files(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = tl.load(save(build_run_with_user_texts(["a", "b", "c"]), "runs/a.json"))
    tl.review_conversations(study, "m", write_batch="in.jsonl")
    requests = list(map(json.loads, (tmp_path / "in.jsonl").read_text("utf-8").splitlines()))
    assert {(r["method"], r["url"], r["body"]["model"]) for r in requests} == {
        ("POST", "/v1/chat/completions", "m")
    }
    responses = [{"status_code": 200, "body": build_completion()}, {"status_code": 400}, None]
    lines = (
        json.dumps({"custom_id": request["custom_id"], "response": response})
        for request, response in zip(requests, responses, strict=True)
    )
    save("\ufeff" + "\r\n".join(lines), "out.jsonl")
    [row] = tl.review_conversations(study, read_batch="out.jsonl").to_dicts()
    assert (row["n_assessed"], row["n_pending"]) == (1, 2)
    tl.review_conversations(study, "m", write_batch="in.jsonl")
    assert len((tmp_path / "in.jsonl").read_bytes().splitlines()) == 2
    for options, message in (
        ({"read_batch": "in.jsonl"}, "holds a batch's requests"),
        ({"read_batch": save('{"custom_id": "x"}', "x.jsonl")}, "none of its 1 replies"),
        ({"write_batch": "out.jsonl"}, "exists and holds no requests"),
        ({"write_batch": "new.jsonl", "out": "runs/a.json"}, "is no taulens-review file"),
    ):
        with pytest.raises(tl.InputError, match=message):
            tl.review_conversations(study, "m", **options)


def test_a_review_of_some_tasks_does_not_stand_for_the_others(save, tmp_path):
    path = save(build_run_with_user_texts(["error", "error", "fine", "fine"]), "runs/a.json")
    out = review_by_batch(tl.load(path, where_task="task_id=t0,t1"), tmp_path, flag_errors)
    with pytest.warns(tl.TaulensWarning, match="only some tasks is not used"):
        assert "llm_review" not in tl.user_errors(tl.load(path, out))["source"]
    rates = tl.user_errors(tl.load(path, out, where_task="task_id=t0,t1"))
    assert rates.filter(source="llm_review")["estimate"][0] == 1
    with pytest.raises(tl.InputError, match="a review of more runs or tasks"):
        review_by_batch(tl.load(path, where_task="task_id=t0"), tmp_path, flag_errors)


def test_replies_are_kept_outside_the_sample_and_only_for_their_model(save, tmp_path):
    study = tl.load(
        save(build_run_with_user_texts([f"Text {i}." for i in range(6)]), "runs/a.json")
    )
    review_by_batch(study, tmp_path, flag_errors)
    options = {"out": tmp_path / "new.json", "read_batch": tmp_path / "out.jsonl", "size": 2}
    with pytest.raises(tl.InputError, match="answers a request to other"):
        tl.review_conversations(study, "other", **options)
    tl.review_conversations(study, "scripted", **options)
    assert tl.review_conversations(study, out=options["out"], size=6)["n_pending"].to_list() == [0]
