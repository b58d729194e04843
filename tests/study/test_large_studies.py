from functools import partial

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import taulens as tl
from builders import build_run, build_task
from taulens.core.errors import UnsupportedError

ANALYSES = (
    tl.breakdown,
    tl.tool_errors,
    tl.task_signal,
    tl.idle_passes,
    tl.unreached,
    tl.user_errors,
    partial(tl.user_errors, by="kind"),
    partial(tl.audit, everything=True),
)


def test_a_study_read_in_batches_gives_the_same_results(data, monkeypatch):
    unbatched = tl.load(data / "study", data / "runs")
    expected = [analyze(unbatched) for analyze in ANALYSES]
    monkeypatch.setattr("taulens.study.study._BATCH_MESSAGES", 3000)
    study = tl.load(data / "study", data / "runs")
    batch_runs = [batch.runs["run"] for batch in study.iter_batches()]
    assert len(batch_runs) > 2
    assert pl.concat(batch_runs).equals(study.runs["run"])
    for analyze, frame in zip(ANALYSES, expected, strict=True):
        assert_frame_equal(analyze(study), frame)


def test_comparability_and_figures_reject_more_than_1000_runs(save, tmp_path, capsys):
    for number in range(1001):
        save(build_run({"1": [1]}, agent=f"agent-{number}"), f"runs/{number}.json")
    study = tl.load(tmp_path / "runs")
    with pytest.raises(UnsupportedError, match="1,001"):
        tl.comparability(study)
    tl.Page(str(tmp_path / "figures")).figure("scores", tl.plots.scores, tl.summary(study), "")
    assert "1,001" in capsys.readouterr().out
    assert not (tmp_path / "figures").exists()


def test_a_batch_has_the_signals_that_a_run_in_another_batch_contradicts(
    save, tmp_path, monkeypatch
):
    for agent, outcome in (("a", 1), ("b", 0)):
        without_criteria = [build_task("t") | {"evaluation_criteria": None}]
        save(
            build_run({"t": [outcome]}, agent=agent) | {"tasks": without_criteria}, f"{agent}.json"
        )
    monkeypatch.setattr("taulens.study.study._BATCH_MESSAGES", 1)
    signals = [b.signals["run", "do_nothing"].rows() for b in tl.load(tmp_path).iter_batches()]
    assert signals == [[("a/shop", "undetermined")], [("b/shop", "undetermined")]]
