import pytest

import taulens as tl
from builders import INFRA, build_message, build_one_trial_run, build_package, build_run

TAU2_2 = {"domain_tools_version": "speech-identity-v1", "language": "en"}


def save_package(save, name, outcomes, **options):
    save(
        {"schema_version": "benchmark-metadata-v1", "model_name": name},
        f"{name}/benchmark-metadata.json",
    )
    return save(build_package(outcomes, **options), f"{name}/benchmark-submission.json").parent


def test_a_task_with_only_errors_leaves_its_cell(save):
    outcomes = {("en", "airline"): {"a": 1, "b": 0}, ("es", "airline"): {"a": 1, "b": INFRA}}
    study = tl.load(save_package(save, "model", outcomes))
    overall = [
        tl.estimate_benchmark_scores(study, infra_errors=rule).filter(level="overall")
        for rule in ("drop", "fail")
    ]
    assert [frame["estimate"].item() for frame in overall] == [(0.5 + 1) / 2, 0.5]
    assert "lacks 16 of the 18 cells" in overall[0]["notes"].item()
    assert study.raw(study.runs["run"][1], "es-airline/b/0")["status"] == "error"


def test_packages_without_metadata_are_different_agents(save, tmp_path):
    for index, fingerprint in enumerate(("aaaaaa11", "bbbbbb22")):
        package = build_package({("en", "airline"): {"a": index}}, fingerprint=fingerprint)
        save(package, f"{index}/benchmark-submission.json")
    scores = tl.summary(tl.load(tmp_path), group_by="agent")
    assert scores["group", "estimate"].rows() == [("unnamed-aaaaaa", 0), ("unnamed-bbbbbb", 1)]


def test_an_incomplete_package_has_no_rank_and_one_with_errors_does(save, tmp_path):
    tasks = ["a", "b", "c"]
    for name, values in {"whole": [1, 0, 0], "errors": [1, 0, INFRA], "short": [1]}.items():
        outcomes = {("en", "airline"): dict(zip(tasks, values, strict=False))}
        save_package(save, name, outcomes, frame_tasks=tasks)
    entries = tl.leaderboard(tl.load(tmp_path))
    assert entries["model", "rank"].rows() == [("short", None), ("errors", 1), ("whole", 2)]
    assert "1 of the frame's 3 trials" in entries["notes"][0]
    assert "errors ranks highest of 2 entries" in tl.findings.leaderboard(entries)[0]


def test_intake_without_its_crossed_outcomes_has_no_board_score(save):
    directory = save_package(save, "m", {("en", "intake"): {"a": 1}}, version="voice-v2-entity")
    [row] = tl.leaderboard(tl.load(directory)).to_dicts()
    assert (row["estimate"], row["rank"]) == (None, None)
    assert "benchmark-pass3.json is absent" in row["notes"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"schema_version": "benchmark-submission-v2"}, "schema_version"),
        ({"trials": [{}]}, "trials"),
    ],
)
def test_a_malformed_package_is_refused(save, change, message):
    path = save(build_package({("en", "airline"): {"a": 1}}) | change, "benchmark-submission.json")
    with pytest.raises(tl.InputError, match=message):
        tl.load(path)


def test_audio_conditions_give_crossed_pass_3_and_are_never_trials(load_runs):
    outcomes = {
        "regular": (1, 1, 1, 1),
        "channel_heavy": (1, 0, 1, 1),
        "speech_heavy": (1, 1, INFRA, 1),
    }
    study = load_runs(
        *(
            build_one_trial_run(
                *values, pass3_condition=name, audio_native_config={}, seed=seed, **TAU2_2
            )
            for seed, (name, values) in enumerate(outcomes.items())
        )
    )
    crossed = tl.summary(study, group_by="agent", metric="crossed_pass_3")
    assert crossed["estimate", "n_tasks"].rows() == [(pytest.approx(2 / 3), 3)]
    assert tl.summary(study, group_by="agent")["k"].to_list() == [1]


@pytest.mark.parametrize(("info", "expected"), [({}, 0.5), (TAU2_2, 1)])
def test_unexpected_error_is_an_infrastructure_error_from_2_0(load_runs, info, expected):
    run = build_one_trial_run(1, 0, **info)
    run["simulations"][1]["termination_reason"] = "unexpected_error"
    assert tl.summary(load_runs(run), infra_errors="drop")["estimate"].item() == expected


@pytest.mark.parametrize(("is_injected", "expected"), [(True, 0), (False, 1)])
def test_a_scripted_slip_is_no_invented_identifier(load_runs, is_injected, expected):
    run = build_run({"a": [1]}, domain="intake", **TAU2_2)
    run["simulations"][0] |= {
        "complication": {
            "kind": "self_correction",
            "line": "Misspeak the code once.",
            "params": {"decoy_value": "QX48213"},
            "injected": is_injected,
        },
        "messages": [
            build_message("assistant", "What is the code?"),
            build_message("user", "It is QX48213, no wait, let me check that for you."),
            build_message("assistant", "Thank you. Goodbye."),
        ],
    }
    assert tl.user_errors(load_runs(run)).filter(severity="total")["estimate"].item() == expected


def test_a_cell_that_the_baseline_lacks_is_not_paired_with_other_languages(save):
    cells = {("en", "airline"): {"a": 1, "b": 1}, ("ko", "airline"): {"a": 0, "b": 0}}
    baseline = tl.load(save_package(save, "old", dict(list(cells.items())[:1])))
    with pytest.warns(tl.TaulensWarning, match="same domain, mode and language"):
        gap = tl.compare(baseline, tl.load(save_package(save, "new", cells)), group_by="agent")
    assert gap["estimate", "n_pairs"].rows() == [(0, 1)]


def test_a_cell_with_only_errors_leaves_the_observed_score(save):
    cells = {("en", "airline"): {"a": 1, "b": 0}, ("ko", "airline"): {"a": INFRA, "b": INFRA}}
    scores = tl.estimate_benchmark_scores(tl.load(save_package(save, "model", cells)))
    assert scores.filter(level="overall")["estimate", "subset"].rows() == [(0.5, True)]
