import pytest

import taulens as tl
from builders import build_one_trial_run


def build_run(agent, simulation_ids):
    content = build_one_trial_run(*[1] * len(simulation_ids), agent=agent)
    for simulation, simulation_id in zip(content["simulations"], simulation_ids, strict=True):
        simulation |= {"id": simulation_id, "start_time": f"2025-01-0{len(agent)}T00:00:00"}
    return content


def get_label_rates(study):
    return tl.user_errors(study).filter(source="labels", severity="total")["run", "estimate"].rows()


def test_a_partial_label_file_from_excel_gives_a_rate_without_an_interval(save, tmp_path):
    text = (
        "Étiquettes;;;\r\n\r\nSimulation ID;Kind;Severity;Turn;Labelled by\r\n"
        "x;Early stop;Critical hindered;1,0;Model\r\n;;;;\r\ny;None;;;\r\n"
    )
    (tmp_path / "labels.csv").write_bytes(text.encode("cp1252"))
    study = tl.load(save(build_run("a", "xyz")), labels=tmp_path / "labels.csv")
    row = tl.user_errors(study).filter(source="labels", severity="critical").row(0, named=True)
    assert (row["estimate"], row["n_assessed"], row["conf_low"]) == (0.5, 2, None)
    assert row["labellers"] == "a model"
    assert "Labelled by a model." in row["notes"].splitlines()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,non,,,", "row 2: `kind` must be one of none, .*; got 'non'"),
        ("a,loop,bad,,", "row 2: `severity` must be one of .*; got 'bad'"),
        ("a,loop,minor,x,", "row 2: `turn` must be a non-negative integer; got 'x'"),
        ("a,none,,,s1-a-0-of-0", "row 2: `draw` must be the value that label-sample wrote"),
        ("a,none,,,\na,loop,minor,,", "row 3: a has both an error and the kind none"),
    ],
)
def test_an_invalid_label_is_rejected(save, rows, message):
    labels = save(f"simulation_id,kind,severity,turn,draw\n{rows}\n", "labels.csv")
    with pytest.raises(tl.InputError, match=message):
        tl.user_errors(tl.load(save(build_one_trial_run(1)), labels=labels))


@pytest.mark.parametrize("analysis", ["user_errors", "error_impact", "error_gaps", "agreement"])
def test_ids_that_match_no_simulation_are_a_warning(save, analysis):
    labels = save("simulation_id,kind\nv,none\nw,loop\n", "labels.csv")
    runs = (
        save(build_one_trial_run(1), "a.json"),
        save(build_one_trial_run(1, mode="solo"), "b.json"),
    )
    with pytest.warns(tl.TaulensWarning, match=r"In labels\.csv, .* matches 2 ids: v and w\."):
        getattr(tl, analysis)(tl.load(runs, labels=labels))


def test_editing_a_label_file_does_not_change_a_loaded_study(save):
    run_path, labels = save(build_run("a", "x")), save("simulation_id,kind\nx,none", "labels.csv")
    study = tl.load(run_path, labels=labels)
    labels.write_text("simulation_id,kind\nx,loop")
    assert get_label_rates(study) == [("a/shop", 0)]
    assert get_label_rates(tl.load(run_path, labels=labels)) == [("a/shop", 1)]


def test_a_label_must_name_its_run_if_runs_share_its_id(save):
    runs = save(build_run("a", "x"), "a.json"), save(build_run("bb", "x"), "b.json")
    labels = save("simulation_id,kind,run\nx,loop,bb/shop", "labels.csv")
    assert get_label_rates(tl.load(runs, labels=labels)) == [("bb/shop", 1)]
    labels.write_text("simulation_id,kind\nx,loop")
    with pytest.raises(tl.InputError, match="several runs have a simulation 'x'"):
        tl.user_errors(tl.load(runs, labels=labels))
