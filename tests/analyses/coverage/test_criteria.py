import polars as pl
import pytest

import taulens as tl
from builders import build_action, build_one_trial_run, build_task

COUNTS = ("n_tasks", "n_zero_signal", "n_do_nothing")


def test_do_nothing_verdicts_match_upstreams_evaluator_except_retail_105(data):
    expected = pl.read_csv(data / "expected/do-nothing.csv", infer_schema=False)
    actual = tl.coverage(tl.load(data / "domains"), per_task=True)
    joined = expected.join(actual, on=["domain", "task_id"])
    assert joined.height == expected.height == 375
    mismatches = joined.filter(pl.col("do_nothing") != pl.col("do_nothing_right"))
    assert mismatches["domain", "task_id"].rows() == [("retail", "105")]


def test_public_domains_have_their_published_counts(data):
    task_sets = tl.coverage(tl.load(data / "domains"))
    assert task_sets["domain", *COUNTS, "n_undetermined"].rows() == [
        ("airline", 50, 7, 23, 0),
        ("banking_knowledge", 97, 0, 0, 0),
        ("campus", 50, 24, 0, 0),
        ("intake", 200, 0, 0, 0),
        ("mock", 10, 1, 1, 0),
        ("retail", 114, 2, 6, 0),
        ("telecom", 114, 0, 0, 0),
    ]
    published_columns = ("n_zero_write", "n_inert_assertions", "n_tasks_with_inert_assertions")
    assert task_sets.filter(domain="campus").select(published_columns).row(0) == (29, 54, 25)
    assert task_sets.filter(domain="telecom")["n_always_transfer"].item() == 20


def test_versions_of_a_task_set_are_reported_separately(data):
    task_sets = tl.coverage(tl.load(data / "domains/airline", data / "domains-v0.2.0/airline"))
    assert task_sets["n_do_nothing"].to_list() == [23, 19]
    assert task_sets["task_set"].n_unique() == 2


def test_runs_share_a_task_set_only_if_ids_and_criteria_are_equal(save, tmp_path):
    contents = {agent: build_one_trial_run(1, 0, agent=agent) for agent in "abc"}
    contents["b"]["tasks"][0] = build_task("t0", [])
    contents["c"]["tasks"].reverse()
    for agent, content in contents.items():
        save(content, f"{agent}.json")
    assert tl.coverage(tl.load(tmp_path))["sources", "n_zero_signal"].rows() == [
        ("a/shop\nc/shop", 0),
        ("b/shop", 1),
    ]


@pytest.mark.parametrize(
    "analyze", [tl.weak_checks, lambda study: tl.coverage(study, per_task=True)]
)
def test_a_run_without_tasks_is_omitted_with_a_warning(save, analyze):
    study = tl.load(save(build_one_trial_run(1) | {"tasks": []}))
    with pytest.warns(tl.TaulensWarning, match="agent-a/shop: .*defines no task"):
        assert analyze(study).is_empty()


def test_a_task_that_a_run_defines_twice_is_listed_once(save):
    content = build_one_trial_run(1)
    content["tasks"] *= 2
    assert tl.coverage(tl.load(save(content)), per_task=True)["task_id"].to_list() == ["t0"]


def test_per_task_files_take_precedence_over_tasks_json(save, tmp_path):
    save([build_task("a", []), build_task("b", [])], "shop/tasks.json")
    save(build_task("a", [build_action("look")], reward_basis=["ACTION"]), "shop/tasks/task_a.json")
    assert tl.coverage(tl.load(tmp_path / "shop")).select(COUNTS).rows() == [(1, 0, 0)]


def test_the_base_split_is_the_default(save, tmp_path):
    save([build_task(task_id, []) for task_id in "abc"], "shop/tasks.json")
    save({"base": ["a", "b"], "test": ["c"]}, "shop/split_tasks.json")
    study = tl.load(tmp_path / "shop")
    counts = [tl.coverage(study, split=split)["n_tasks"].item() for split in (None, "test", "all")]
    assert counts == [2, 1, 3]
    with pytest.raises(tl.InputError, match=r"`split` must be one of .*; got 'tset'"):
        tl.coverage(study, split="tset")


def test_a_tool_type_is_unknown_until_the_template_is_filled_in(save, cli, tmp_path):
    save(
        [
            build_task("a", [build_action("get_order")]),
            build_task("b", [build_action("cancel_order")]),
        ],
        "shop/tasks.json",
    )
    counts = tl.coverage(tl.load(tmp_path / "shop")).row(0, named=True)
    assert (counts["n_undetermined"], counts["n_zero_write"], counts["floor"]) == (2, None, None)
    assert "cancel_order and get_order" in counts["notes"]

    template = cli("tool-types", "shop", "--format", "csv").stdout
    filled = template.replace("get_order,", "get_order,TRUE").replace("l_order,", "l_order,false")
    save(filled, "shop/tool-types.csv")
    tasks = tl.coverage(tl.load(tmp_path / "shop"), per_task=True)
    assert tasks["do_nothing"].to_list() == ["fails", "passes"]


def test_tool_types_are_read_from_stored_action_checks(save):
    content = build_one_trial_run(1)
    gold_action = content["tasks"][0]["evaluation_criteria"]["actions"][0]
    check = {"action": gold_action, "action_match": True, "tool_type": "read"}
    content["simulations"][0]["reward_info"]["action_checks"] = [check]
    assert tl.summary(tl.load(save(content)))["floor"].item() == 1


@pytest.mark.parametrize(
    ("tasks", "splits", "message"),
    [
        ('[{"id": "a",]', None, r"tasks\.json: invalid JSON at line 1"),
        ([build_task("a", 7)], None, r"tasks\.json: .*evaluation_criteria\.actions"),
        ([build_task("a"), build_task("a")], None, r"tasks\.json: .*id 'a'"),
        ([build_task("a")], {"test": ["a", "z"]}, r"split_tasks\.json: .*'test'.*'z'"),
    ],
)
def test_an_invalid_domain_directory_is_reported_with_the_cause(
    save, tmp_path, tasks, splits, message
):
    save(tasks, "shop/tasks.json")
    save(splits or {}, "shop/split_tasks.json")
    with pytest.raises(tl.InputError, match=message):
        tl.coverage(tl.load(tmp_path / "shop"))


@pytest.fixture
def weak_checks(save, tmp_path):
    tasks = [
        build_task("a", [], reward_basis=["DB"], nl_assertions=["Is polite.", "Is brief."]),
        build_task(
            "b", [], reward_basis=["COMMUNICATE"], communicate_info=["4", "1,000", "refunded"]
        ),
    ]
    save(tasks, "shop/tasks.json")
    return tl.weak_checks(tl.load(tmp_path / "shop"))


def test_weak_checks_are_sorted_by_severity(weak_checks):
    assert weak_checks["task_id", "kind", "text", "n_checks"].rows() == [
        ("b", "never-matches", "1,000", 1),
        ("b", "too-short", "4", 1),
        ("a", "inert", None, 2),
    ]


def test_the_weak_check_table_prints_an_absent_count_as_missing(weak_checks):
    table = tl.layouts.weak_checks(weak_checks.select("task_set", "task_id", "kind"))
    assert [row[table.header.index("Checks")] for row in table.rows] == ["–"] * 3


def test_findings_on_an_empty_selection_state_no_cause(save):
    study = tl.load(save(build_one_trial_run(1)))
    assert tl.findings.coverage(tl.coverage(study).clear()) == []
    assert tl.findings.task_signal(tl.task_signal(study).clear()) == []
