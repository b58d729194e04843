import json
from dataclasses import replace
from pathlib import Path

import pytest

import taulens as tl
from builders import build_one_trial_run
from taulens.study.annotations import FileSnapshot
from taulens.synthetic import PlantedParameters, generate_run

SAMPLE_COUNT = 200


def test_the_corrected_interval_covers_errors_that_rules_cannot_detect(save):
    content = generate_run(
        "a", "default", PlantedParameters(1, 0.4, user_error_rate=0.35), n_tasks=100
    )
    planted_kinds = {s["id"]: s["planted_user_error"] for s in content["simulations"]}
    true_rate = sum(map(bool, planted_kinds.values())) / len(planted_kinds)
    study = tl.load(save(content))
    assert tl.user_errors(study)["conf_high"][0] < true_rate
    estimates = []
    for seed in range(SAMPLE_COUNT):
        sample = tl.label_sample(study, size=50, seed=seed)
        kinds = sample["simulation_id"].replace_strict(planted_kinds).fill_null("none")
        labels = FileSnapshot(
            Path("labels.csv"), sample.with_columns(kind=kinds).write_csv().encode()
        )
        annotations = replace(study.annotations, label_files=(labels,))
        rates = tl.corrected_rate(replace(study, annotations=annotations))
        estimates.append(rates["estimate", "conf_low", "conf_high"].row(0))
    assert sum(low <= true_rate <= high for _, low, high in estimates) >= 0.94 * SAMPLE_COUNT
    assert sum(row[0] for row in estimates) / SAMPLE_COUNT == pytest.approx(true_rate, abs=0.015)


def test_a_label_applies_only_to_its_run_if_sampled_runs_share_an_id(save):
    rows = "x,loop,a,s1-a-2-of-2\nx,none,b,s1-a-2-of-2"
    labels = save(f"simulation_id,kind,run,draw\n{rows}", "labels.csv")
    rates = tl.corrected_rate(tl.load(save(build_one_trial_run(1)), labels=labels)).filter(
        severity="total"
    )
    assert rates["estimate", "n_labelled"].rows() == [(0.5, 2)]


def test_a_sample_needs_two_conversations_per_stratum(save):
    with pytest.raises(tl.InputError, match="`size` must be at least 2 for these runs; got 1"):
        tl.label_sample(tl.load(save(build_one_trial_run(1, 1))), size=1)


def test_a_sample_is_drawn_labelled_and_estimated_from_the_command_line(save, cli, tmp_path):
    plant = PlantedParameters(1, 0.4, user_error_rate=0.5)
    run_path = save(generate_run("a", "default", plant, n_tasks=40, n_trials=1))
    assert cli("label-sample", run_path, "--size", 10).returncode == 0
    label_path = tmp_path / "labels/labels.csv"
    page = (tmp_path / "labels/conversations.html").read_text("utf-8")
    assert (page.count("<article>"), page.count('class="flag"')) == (10, 0)

    labels = label_path.read_text("utf-8").replace(",,,,,,", ",none,,,,model,")
    label_path.write_text(labels, "utf-8")
    study = tl.load(run_path)
    with pytest.raises(tl.InputError, match="overwriting it could lose labels"):
        tl.write_label_sample(study, tl.label_sample(study), tmp_path / "labels")
    assert label_path.read_text("utf-8") == labels

    process = cli("corrected-rate", run_path, "--labels", label_path, "--format", "json")
    row = json.loads(process.stdout)[0]
    assert (row["estimate"], row["n_labelled"], row["n_simulations"]) == (0, 10, 40)
    assert row["conf_high"] > 0.2
