import polars as pl
import pytest

import taulens as tl
from builders import build_one_trial_run, build_run

TASK_IDS = ["[mms]a[PERSONA:Easy]", "[mms]a|b[PERSONA:Hard]", "[data]b|c|d[PERSONA:Hard]"]


@pytest.mark.parametrize(
    ("conditions", "values", "indices"),
    [
        (["intent=mms"], {}, [0, 1]),
        (["issue=a,c", "persona!=easy"], {}, [1, 2]),
        (["issues>=2", "issues<3"], {}, [1]),
        ([f"task_id!={TASK_IDS[1]}"], {}, [0, 2]),
        (["level=2"], {}, [2]),
        ([pl.col("issues") > 1], {"intent": ["mms"]}, [1]),
    ],
)
def test_conditions_select_tasks_and_mark_the_run(save, conditions, values, indices):
    features = save(f"task_id,Level\n{TASK_IDS[0]},1\n{TASK_IDS[2]},2\n", "features.csv")
    study = tl.load(save(build_run(dict.fromkeys(TASK_IDS, (1, 0)))), features=features)
    selected = study.filter_tasks(*conditions, **values)
    assert selected.sql("select distinct task_id from messages")[
        "task_id"
    ].sort().to_list() == sorted(TASK_IDS[i] for i in indices)
    row = tl.summary(selected).row(0, named=True)
    assert (row["subset"], row["partial"], row["n_planned"]) == (True, False, 2 * len(indices))
    assert row["notes"].startswith(f"Selected tasks only: {len(indices)} of 3")


@pytest.fixture
def two_domains(save):
    return [save(build_one_trial_run(1, 0, domain=d), f"{d}.json") for d in ("bank", "shop")]


@pytest.mark.parametrize("text", ["shop/t1\r\n\r\n", "\ufeffTask ID;Domain\nt1;shop\n"])
def test_a_file_of_ids_excludes_tasks_in_one_domain(two_domains, save, text):
    study = tl.load(two_domains, where_task=f"task_id!=@{save(text, 'bad.txt')}")
    assert tl.summary(study)["estimate", "subset"].rows() == [(0.5, False), (1, True)]


def test_a_run_without_a_selected_task_is_left_out_with_a_warning(two_domains):
    with pytest.warns(tl.TaulensWarning, match="agent-a/bank: Left out, as none of its tasks"):
        assert tl.load(two_domains, where_task={"task_id": "shop/t0"}).runs.height == 1


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("task_id!=t1", "names different tasks in bank and shop. Write it as bank/t1"),
        ("gold_tool=cancel", "No task has the gold_tool 'cancel'. Valid values: 'refund'"),
        ("colour=red", "Tasks have no feature 'colour'"),
        ("intent>1", "requires a numeric feature"),
        ("all_actions>1", "No task meets all of these conditions"),
        ("t1", "must be FEATURE=VALUE"),
    ],
)
def test_an_unusable_condition_is_refused(two_domains, condition, message):
    with pytest.raises(tl.InputError, match=message):
        tl.load(two_domains, where_task=condition)


def test_the_audit_checks_claims_against_whole_runs(data):
    study = tl.load(data / "submissions/toolorchestra")
    assert tl.audit(study.filter_tasks("all_actions>=3")).equals(tl.audit(study))
