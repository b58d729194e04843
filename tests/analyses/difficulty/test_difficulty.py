import json

import matplotlib.pyplot as plt
import polars as pl
import pytest

import taulens as tl
from builders import build_action, build_one_trial_run, build_run, build_task, set_action_checks


def list_bin_sizes(frame):
    return frame.filter(k=1).select("bin", "n_tasks").rows()


@pytest.fixture
def telecom(data):
    return tl.load(data / "study/gpt-4.1_telecom.json")


@pytest.fixture
def base_split(data, save):
    tasks = json.loads((data / "domains/telecom/tasks.json").read_bytes())
    return tl.load(
        save(build_run({t["id"]: [1] for t in tasks}, domain="telecom") | {"tasks": tasks})
    )


def test_public_telecom_bins_match_the_reference_counts(data):
    bins = tl.difficulty(tl.load(data / "study/gpt-4.1_telecom*"))
    bins = bins.with_columns(passes=(pl.col("estimate") * pl.col("n_tasks")).round())
    default, solo = bins.partition_by("mode")
    assert default["bin"].to_list() == ["transfer", *"23456789"]
    assert default["n_tasks"].to_list() == [12, 5, 8, 4, 4, 2, 2, 2, 1]
    assert default["passes"].to_list() == [9, 2, 4, 2, 1, 0, 0, 0, 0]
    assert solo["passes"].to_list() == [5, 3, 5, 2, 1, 1, 1, 1, 1]


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("all-actions", "transfer:20 2:12 3:19 4:8 5:16 6:12 7:8 8:7 9:5 10:4 11:2 12:1"),
        ("user-actions", "transfer:20 1:6 2:19 3:18 4:15 5:13 6:7 7:6 8:5 9:4 10:1"),
        ("issues", "transfer:20 2:20 3:21 4:13 5:11 6:11 7:8 8:4 9:6"),
        ("intent", "mms_issue:49 mobile_data_issue:36 service_issue:29"),
        ("persona", "None:40 Easy:38 Hard:36"),
    ],
)
def test_bins_of_the_telecom_base_split_have_their_known_sizes(base_split, by, expected):
    assert (
        " ".join(f"{name}:{n}" for name, n in list_bin_sizes(tl.difficulty(base_split, by=by)))
        == expected
    )


def test_edges_merge_bins_and_an_empty_one_is_missing(telecom):
    bins = tl.difficulty(telecom, edges=[1, 2, 4, 6])
    assert list_bin_sizes(bins) == [("transfer", 12), ("1", 0), ("2-3", 13), ("4-5", 8), ("6+", 7)]
    assert bins["estimate"].to_list() == [9 / 12, None, pytest.approx(6 / 13), 3 / 8, 0]
    with pytest.raises(tl.InputError, match=r"`edges` must be strictly increasing; got \[4, 2\]"):
        tl.difficulty(telecom, edges=[4, 2])


def test_only_a_transfer_to_a_human_is_in_the_transfer_bin(save):
    tasks = [
        build_task("t0", [build_action("transfer_funds")]),
        build_task("t1", [build_action("transfer_to_human_agents")]),
    ]
    study = tl.load(save(build_one_trial_run(1, 1) | {"tasks": tasks}))
    assert list_bin_sizes(tl.difficulty(study, by="agent_actions")) == [("transfer", 1), ("1", 1)]


def test_writes_are_looked_up_and_never_guessed(save):
    tasks = [
        build_task("t0", [build_action("cancel_reservation"), build_action("calculate")]),
        build_task("t1", [build_action("delete_all")]),
    ]
    content = build_one_trial_run(1, 1, domain="airline") | {"tasks": tasks}
    study = tl.load(save(content))
    bins = tl.difficulty(study, by="writes")
    assert list_bin_sizes(bins) == [("1", 1), ("unknown", 1)]
    assert "delete_all" in bins["notes"][1]

    tool_types = save("Tool,mutates_state\ndelete_all,FALSE\n", "types.csv")
    assert list_bin_sizes(
        tl.difficulty(tl.load(save(content), tool_types=tool_types), by="writes")
    ) == [
        ("0", 1),
        ("1", 1),
    ]

    set_action_checks(content["simulations"][1], tasks[1])
    content["simulations"][1]["reward_info"]["action_checks"][0]["tool_type"] = "write"
    assert list_bin_sizes(tl.difficulty(tl.load(save(content)), by="writes")) == [("1", 2)]


def test_a_task_counts_in_each_split_that_contains_it(data, save):
    study = tl.load(save(build_run({"E01": [1], "E02": [0], "H01": [0], "new": [1]})))
    bins = tl.difficulty(study, by="split", splits=data / "domains/campus/split_tasks.json")
    assert list_bin_sizes(bins) == [("base", 3), ("easy", 2), ("hard", 1), ("unknown", 1)]


def test_one_domains_splits_are_not_applied_to_anothers_ids(data, save):
    study, splits = tl.load(data / "study/gpt-4.1_[ar]*"), data / "domains/airline/split_tasks.json"
    bins = tl.difficulty(study, by="split", splits=splits)
    assert list_bin_sizes(bins) == [("test", 20), ("base", 20), ("unknown", 40)]
    with pytest.raises(tl.InputError, match="occur in airline and retail"):
        tl.difficulty(study, by="split", splits=save(splits.read_text(), "splits.json"))


def test_a_custom_feature_groups_the_tasks(save):
    study = tl.load(save(build_run({"007": [1], "7": [0], "8": [1]})))
    features = save("\ufeffTask_ID,pages\r\n007,10\r\n,\r\n7, 9\r\n", "features.csv")
    bins = tl.difficulty(study, by="pages", features=features)
    assert bins.select("bin", "estimate").rows() == [("9", 0), ("10", 1), ("unknown", 1)]
    frame = pl.DataFrame({"task_id": [7, 8], "topic": ["a", "a"]})
    assert list_bin_sizes(tl.difficulty(study, by="topic", features=frame)) == [
        ("a", 2),
        ("unknown", 1),
    ]


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ("task_id,x\nt0,1\nt0,2", "more than one x"),
        ("task_id,x\nother,1", "None of the given task ids"),
        ("id;x\nt0;1", "no line names the columns"),
        ("task_id,y\nt0,1", "no column 'x'"),
    ],
)
def test_a_table_of_features_that_cannot_be_joined_is_explained(save, features, message):
    with pytest.raises(tl.InputError, match=message):
        tl.difficulty(
            tl.load(save(build_one_trial_run(1))), by="x", features=save(features, "f.csv")
        )


def test_wrong_task_ids_give_no_bins_and_no_fit(data):
    study = tl.load(data / "submissions/toolorchestra")
    bins = tl.difficulty(study, by="all_actions")
    assert (bins["estimate"].count(), bins["notes"].str.contains("Wrong task ids").all()) == (
        0,
        True,
    )
    assert tl.horizon(study, by="all_actions")["slope"].count() == 0
    assert tl.breakdown(study).is_empty()


def test_the_splits_of_another_domain_are_refused_though_their_ids_match(data):
    airline = tl.load(data / "study/gpt-4.1_airline.json")
    with pytest.raises(tl.InputError, match="these are the splits of retail"):
        tl.difficulty(airline, by="split", splits=data / "domains/retail")


def test_a_domain_directory_among_the_paths_gives_the_splits(data):
    study = tl.load(data / "study/gpt-4.1_airline.json", data / "domains/airline")
    assert dict(tl.difficulty(study, by="split")["bin", "n_tasks"].rows())["test"] == 20


def test_versions_that_are_equal_as_numbers_keep_separate_bins(save):
    table = save("task_id,release\nt0,1.1\nt1,1.10\nt9,2\n", "features.csv")
    bins = tl.difficulty(tl.load(save(build_one_trial_run(1, 0, 1))), by="release", features=table)
    assert bins["bin", "estimate"].rows() == [("1.1", 1), ("1.10", 0), ("unknown", 1)]
    assert "also names 't9'" in bins["notes"][-1]


def test_feature_and_tool_type_files_may_use_any_letter_case(save):
    features = save("TASK_ID,Domain,Level\nT0,SHOP,Easy\nt1,Shop,easy\nt2,shop,hard", "f.csv")
    tool_types = save("Tool,DOMAIN,Mutates State\nRefund,Shop,TRUE", "types.csv")
    study = tl.load(save(build_one_trial_run(1, 0, 1)), tool_types=tool_types)
    assert list_bin_sizes(tl.difficulty(study, by="level", features=features)) == [
        ("Easy", 2),
        ("hard", 1),
    ]
    assert list_bin_sizes(tl.difficulty(study, by="writes")) == [("1", 3)]
    assert tl.summary(study)["floor"].item() == 0
    assert tl.tool_types(study)["tool", "mutates_state"].rows() == [("refund", True)]


def test_task_ids_that_were_saved_as_floats_match(save):
    study = tl.load(save(build_run({"2": [1], "3": [0], "3.0": [1], "25": [0]})))
    file = save("task_id,topic\n2.0,a\n3.0,b\n2.5,c\n", "features.csv")
    frame = pl.DataFrame({"task_id": [2.0, 3.0, 2.5], "topic": ["a", "b", "c"]})
    for features in (file, frame):
        bins = tl.difficulty(study, by="topic", features=features)
        # The id "3.0" exists, so it is not read as "3".
        assert bins["bin", "estimate", "n_tasks"].rows() == [
            ("a", 1, 1),
            ("b", 1, 1),
            ("unknown", 0, 2),
        ]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"by": "size"}, "`by` must be one of .*; got 'size'"),
        ({"k": 0}, "`k` must be at least 1; got 0"),
        ({"edges": "1,3"}, "`edges` must be a sequence of numbers; got '1,3'"),
        ({"edges": 3}, "`edges` must be a sequence of numbers; got 3"),
        ({"by": "x", "features": {"task_id": []}}, "`features` cannot be read"),
    ],
)
def test_invalid_arguments_name_the_keyword(save, keywords, message):
    with pytest.raises(tl.InputError, match=message):
        tl.difficulty(tl.load(save(build_one_trial_run(1))), **keywords)


@pytest.mark.parametrize("dropped_columns", [[], ["bin_order"]])
def test_a_curve_follows_the_bins_in_any_row_order(save, dropped_columns):
    tasks = [
        build_task(f"t{index}", [build_action("tap", "user")] * count)
        for index, count in enumerate([1, 2, 2, 10])
    ]
    bins = tl.difficulty(tl.load(save(build_one_trial_run(0, 1, 0, 1) | {"tasks": tasks})))
    ax = tl.plots.difficulty(bins[[1, 2, 0]].drop(dropped_columns))
    plt.close(ax.figure)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1\n1", "2\n2", "10\n1"]
    assert ax.lines[-1].get_xydata().tolist() == [[0, 0], [1, 0.5], [2, 1]]
