import pickle

import matplotlib.pyplot as plt
import pytest

import taulens as tl
from builders import build_one_trial_run, build_run


def build_entry(
    score, user="gpt-5.2", version="1.0.1", date="2026-01-01", notes="", **other_scores
):
    methodology = {"user_simulator": user, "tau2_bench_version": version, "notes": notes}
    results = {"airline": {"pass_1": score, **other_scores}}
    return {
        "model_name": "m",
        "submission_date": date,
        "results": results,
        "methodology": methodology,
    }


def test_other_simulators_and_task_versions_are_marked_and_ranked_apart(save, tmp_path):
    entries = [
        build_entry(90, user="gpt-4.1"),
        build_entry(80, version="v0.1.3", date="2025-01-01"),
        build_entry(70),
        build_entry(60),
    ]
    for index, content in enumerate(entries):
        save(content, f"{index}/submission.json")
    assert tl.leaderboard(tl.load(tmp_path))["rank", "usual", "record", "conf_low"].rows() == [
        (1, False, True, None),
        (1, False, True, None),
        (1, True, False, None),
        (2, True, False, None),
    ]


def test_a_claims_interval_is_that_of_its_run(save):
    outcomes = {str(n): [int(trial < n % 5) for trial in range(4)] for n in range(50)}
    expected = tl.summary(tl.load(save(build_run(outcomes)))).row(0, named=True)
    claim = build_entry(50.0, notes="4 trials", pass_2=33.33)
    actual = tl.leaderboard(tl.load(save(claim, "a/submission.json"))).row(0, named=True)
    for bound in ("conf_low", "conf_high"):
        assert actual[bound] == pytest.approx(expected[bound], abs=1e-4)


def test_the_public_leaderboard_leaves_out_its_examples(data):
    entries = tl.leaderboard(tl.load(data / "leaderboard"))
    assert not any(name.startswith("A_EXAMPLE") for name in entries["entry"])
    assert set(entries.filter("usual", modality="text")["user_simulator"]) == {"gpt-5.2"}


def test_editing_a_submission_or_the_listing_does_not_change_a_loaded_study(save, tmp_path):
    save(build_entry(70), "a/submission.json")
    save(build_entry(60), "b/submission.json")
    save({"submissions": ["a"]}, "manifest.json")
    study = tl.load(tmp_path)
    save(build_entry(170), "a/submission.json")
    save({"submissions": ["b"]}, "manifest.json")
    [row] = tl.leaderboard(pickle.loads(pickle.dumps(study))).to_dicts()
    assert (row["entry"], row["estimate"]) == ("a", 0.7)
    assert row["notes"].endswith("Left out, as manifest.json does not list them: b.")
    assert tl.audit(study).is_empty()


def test_a_malformed_submission_fails_only_the_analyses_that_use_it(save, tmp_path):
    save(build_one_trial_run(1, 0), "a/run.json")
    save(build_entry(70), "a/submission.json")
    save(build_entry("high"), "unlisted/submission.json")
    save({"submissions": ["a"]}, "manifest.json")
    study = tl.load(tmp_path)
    assert len(study.submissions) == 2
    assert tl.summary(study)["estimate"].to_list() == [0.5]
    assert tl.leaderboard(study)["entry"].to_list() == ["a"]
    with pytest.raises(tl.InputError, match=r"unlisted.submission\.json"):
        tl.audit(study)


def test_a_malformed_listing_fails_only_the_leaderboard(save):
    save({"submissions": 1}, "manifest.json")
    study = tl.load(save(build_entry(70), "a/submission.json"))
    assert tl.audit(study).is_empty()
    with pytest.raises(tl.InputError, match=r"manifest\.json"):
        tl.leaderboard(study)


def test_entries_whose_directories_have_one_name_are_named_by_path(save):
    paths = [save(build_entry(score), f"{score}/a/submission.json") for score in (60, 70)]
    entries = tl.leaderboard(tl.load(paths))
    assert entries["entry"].to_list() == ["70/a/submission.json", "60/a/submission.json"]


def test_a_claim_without_pass_1_is_left_out_with_a_warning(save):
    study = tl.load(save(build_entry(None, pass_2=40), "a/submission.json"))
    with pytest.warns(tl.TaulensWarning, match=r"a: Left out on airline, as it claims no pass\^1"):
        assert tl.leaderboard(study).is_empty()


@pytest.fixture
def entries(save, tmp_path):
    for score, date in ((80, "2025-01-01"), (60, "2025-02-01"), (70, "2025-03-01")):
        save(build_entry(score, date=date), f"{score}/submission.json")
    yield tl.leaderboard(tl.load(tmp_path))
    plt.close("all")


def test_the_best_entry_does_not_depend_on_row_order(entries):
    reordered = entries.sort("estimate")
    assert tl.findings.leaderboard(reordered)[1] == "On airline (text), m leads those with 80.0%."
    ax = tl.plots.leaderboard(reordered, top=1)
    assert [line.get_xdata().tolist() for line in ax.lines] == [[0.8]]


def test_the_history_of_a_filtered_frame_shows_its_records(entries):
    ax = tl.plots.leaderboard_history(entries.remove(entry="80"))
    assert list(ax.lines[0].get_ydata()) == [0.6, 0.7, 0.7]
