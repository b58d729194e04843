"""The rules on the paper's runs, against model labels."""

from pathlib import Path

import polars as pl
import pytest

import taulens as tl
from taulens.detection.rules.registry import SOURCE_NOTE

pytestmark = pytest.mark.xdist_group("paper")


@pytest.fixture(scope="module")
def errors(paper):
    return tl.user_errors(paper, per_error=True)


def test_flags_on_the_random_sample_are_errors_and_find_two_in_five(errors, data):
    labels = pl.read_csv(data / "labels/paper-user-errors.csv")
    erring = set(labels.remove(kind="none")["simulation_id"])
    flagged = set(errors["simulation_id"]) & set(labels["simulation_id"])
    assert len(flagged & erring) >= max(0.9 * len(flagged), 0.4 * len(erring))


def test_the_stated_precision_is_that_of_the_labelled_flags(errors, data):
    verified = pl.read_csv(Path(__file__).with_name("flags-model-labelled.csv"))
    study = tl.load(data / "study", data / "runs", data / "submissions")
    detections = pl.concat(
        frame["simulation_id", "kind"] for frame in (errors, tl.user_errors(study, per_error=True))
    )
    confirmed = verified.filter(confirmed="yes")
    assert confirmed.join(detections, ["simulation_id", "kind"], "anti").is_empty()
    assert f"{confirmed.height} of {verified.height}" in SOURCE_NOTE


def test_printed_calls_are_counted(paper):
    rates = tl.run_detectors(paper.filter(run="gpt-4.1/telecom-workflow/oracle-plan"))
    assert rates.filter(kind="printed_tool_call")["n_affected", "n_assessed"].rows() == [(274, 456)]


def test_labelled_responsibility_is_counted(data):
    labels = data / "labels/paper-failure-responsibility.csv"
    study = tl.load(data.glob("paper/gpt-4.1-2025*_airline_*"), labels=labels)
    shares = tl.attribute_failures(study)
    expected = pl.read_csv(labels).join(study.simulations, "simulation_id")["responsible"]
    assert dict(shares["responsible", "estimate"].rows()) == pytest.approx(
        {party: (expected == party).mean() for party in ("agent", "user", "task")}
    )
    assert shares["conf_low"].count() == 0
    assert "describes only the labelled failures" in tl.findings.responsibility(shares)[0]
