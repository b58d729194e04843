import json

import pytest

import taulens as tl
from builders import build_message, build_one_trial_run


def save_directory_layout(save, content, directory="voice"):
    simulations = content.pop("simulations")
    content["simulation_index"] = [{"id": s["id"], "task_id": 0} for s in simulations]
    files = [save(s, f"{directory}/simulations/{s['id']}.json") for s in simulations]
    return save(content, f"{directory}/results.json"), files


def test_the_directory_layout_is_one_run_from_any_path_that_matches_it(save, tmp_path):
    header, _ = save_directory_layout(save, build_one_trial_run(1, 0, 1, 1))
    for location in (header, header.parent, tmp_path, tmp_path / "**" / "*.json"):
        study = tl.load(location)
        assert tl.summary(study).select("estimate", "n_simulations").rows() == [(0.75, 4)]
        assert study.skipped.is_empty()


def test_a_simulation_file_missing_from_the_index_is_noted(save):
    header, files = save_directory_layout(save, build_one_trial_run(1, 1, 1))
    files[0].unlink()
    [run] = tl.load(header).runs.to_dicts()
    assert run["partial"]
    assert "index and its files: 1 simulation" in run["notes"]


def test_a_header_without_its_simulations_is_an_error_not_an_empty_run(save):
    header, _ = save_directory_layout(save, build_one_trial_run(1))
    with pytest.raises(tl.InputError, match="index lists 1 simulations, but none was found"):
        tl.load(save(header.read_text(), "moved/results.json"))


def test_a_truncated_simulation_file_is_named_in_the_error(save):
    header, files = save_directory_layout(save, build_one_trial_run(1, 1))
    files[1].write_text('{"id": "x", "task')
    with pytest.raises(tl.InputError, match=f"{files[1].name}: unexpected end of file"):
        tl.load(header)


def test_inline_simulations_take_precedence_over_a_sibling_directory_of_other_runs(save, tmp_path):
    save(build_one_trial_run(1, 1), "results.json")
    save(build_one_trial_run(0, agent="other"), "simulations/other.json")
    scores = tl.summary(tl.load(tmp_path))
    assert scores.select("agent", "estimate").rows() == [("agent-a", 1.0), ("other", 0.0)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_nonstandard_json_that_python_writes_is_read(tmp_path, encoding):
    content = build_one_trial_run(1, float("nan"))
    content["simulations"][0] |= {
        "agent_cost": float("inf"),
        "messages": [
            build_message("user", "half \ud83d pair, full 😀", raw_data={"p": float("-inf")})
        ],
    }
    (tmp_path / "run.json").write_text(json.dumps(content), encoding)
    study = tl.load(tmp_path)
    assert study.simulations.select("reward", "agent_cost").rows() == [(1.0, None), (None, None)]
    texts = study.sql("select content from messages")["content"]
    assert "half \ufffd pair, full 😀" in texts


def test_truncation_at_any_byte_is_reported(tmp_path):
    content = build_one_trial_run(1, None, args={"t": -1.5e-7, "on": False, "stop": "é\n😀"})
    for ensure_ascii in (True, False):
        encoded = json.dumps(content, ensure_ascii=ensure_ascii).encode()
        for size in range(400):
            (tmp_path / "run.json").write_bytes(encoded[:size])
            with pytest.raises(
                tl.InputError, match=f"run.json: unexpected end of file after {size} "
            ):
                tl.load(tmp_path)


def test_a_syntax_error_reports_its_line_and_column(save):
    with pytest.raises(tl.InputError, match=r"run\.json: invalid JSON at line 2, column 10"):
        tl.load(save('{"info": {},\n"tasks": oops, "simulations": []}'))


def test_a_type_error_reports_its_json_path(save, tmp_path):
    content = build_one_trial_run(1, 1)
    content["simulations"][1]["reward_info"]["reward"] = "high"
    save(content)
    with pytest.raises(
        tl.InputError, match=r"got `str` - at `\$.simulations\[1\].reward_info.reward"
    ):
        tl.load(tmp_path)


def test_integer_ids_and_unknown_keys_and_termination_reasons_are_accepted(save):
    content = build_one_trial_run(1)
    content["tasks"][0]["id"] = 7
    content["simulations"][0] |= {"task_id": "7", "termination_reason": "new", "fork": {"a": 1}}
    study = tl.load(save(content))
    assert study.sql("select ending from simulations join tasks using (task_id)").item() == "new"
    assert study.raw("agent-a/shop", content["simulations"][0]["id"])["fork"] == {"a": 1}


def test_numeric_strings_and_integral_floats_are_coerced_as_in_tau2(save):
    content = build_one_trial_run("1.0", "0", "nan", num_trials=1.0)
    row = tl.summary(tl.load(save(content))).row(0, named=True)
    assert (row["estimate"], row["n_ungraded"], row["n_planned"]) == (0.5, 1, 3)
