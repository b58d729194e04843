import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import polars as pl
import pytest

import taulens as tl
from builders import INFRA, build_run, build_task
from taulens.study import views


@pytest.fixture
def run_file(save):
    content = build_run({"a": [1, 1, 0], "b": [1, INFRA, 0]})
    content["tasks"][1] = build_task("b", [])
    save("tool,mutates_state\nrefund,true\n", "tool-types.csv")
    return save(content)


@pytest.fixture
def study(run_file):
    return tl.load(run_file)


@pytest.fixture
def builder_calls(monkeypatch):
    """Declare the view `passes`, whose builder queries another view, and list its calls."""
    calls = []

    def build_passes(study):
        calls.append(None)
        return study.sql("select sum(n_passed) as n_passed from task_scores where k = 1")

    monkeypatch.setattr(views, "build_passes", build_passes, raising=False)
    monkeypatch.setitem(
        views.VIEWS, "passes", views.View("study", f"{views.__name__}:build_passes", "")
    )
    return calls


def test_task_scores_holds_pass_k_of_each_task(study):
    scores = study.sql("select task_id, k, score from task_scores where k < ? order by all", [3])
    assert scores.rows() == [
        ("a", 1, pytest.approx(2 / 3)),
        ("a", 2, pytest.approx(1 / 3)),
        ("b", 1, pytest.approx(1 / 3)),
        ("b", 2, 0),
    ]


def test_task_signals_joins_task_scores(study):
    query = """
        select task_id, zero_signal, do_nothing, n_passed
        from Task_Signals join task_scores using (run, task_id) where k = 1 order by all
    """
    assert study.sql(query).rows() == [("a", False, "fails", 2), ("b", True, "passes", 1)]


@pytest.mark.parametrize("name", views.VIEWS)
def test_each_view_has_the_columns_and_types_that_are_described(study, name):
    described = tl.tables(name)
    frame = study.sql(f"from {name}")
    assert described.columns == tl.tables().columns
    assert frame.columns == described["column"].to_list()
    assert frame.schema == views.VIEWS[name].resolve_schema().dtypes


def test_a_view_is_computed_once_and_only_when_a_query_refers_to_it(study, builder_calls):
    study.sql("select 'passes' as passes, count(*) from simulations -- passes")
    study.sql("with passes as (select 1) from passes")
    assert not builder_calls
    assert study.sql("from passes").item() == 3
    tl.clear_cache()
    assert study.sql("with passes as (select n_passed + 1 from passes) from passes").item() == 4
    assert len(builder_calls) == 1


def test_a_filtered_study_has_separate_views(study):
    assert study.sql("select count(distinct task_id) from task_scores").item() == 2
    assert study.earned().sql("select distinct task_id from task_scores").item() == "a"


@pytest.mark.parametrize("is_computed", [False, True])
@pytest.mark.parametrize("name", ["task_scores", "notes"])
@pytest.mark.parametrize(
    "query",
    [
        "with {0} as (select 7) from {0}",
        "create table {0} as select 7; from {0}",
        "create temp table {0} as select 7; from {0}",
    ],
)
def test_a_users_table_hides_a_view_of_the_same_name(study, query, name, is_computed):
    if is_computed:
        study.sql(f"from {name}")
    assert study.sql(query.format(name)).item() == 7


def test_computing_a_view_repeats_no_earlier_statement(study):
    query = """
        create table ks (k int);
        insert into ks values (1);
        select count(*) from ks join task_scores using (k) where task_id = $task
    """
    assert study.sql(query, {"task": "a"}).item() == 1


@pytest.mark.parametrize("query", ["from task_score", "select x from task_scores", "selec", ""])
def test_an_invalid_query_is_an_input_error(study, query):
    with pytest.raises(tl.InputError, match="The query"):
        study.sql(query)


def test_threads_share_a_study(study, builder_calls):
    barrier = Barrier(4, timeout=30)

    def run_queries(offset):
        barrier.wait()
        query = "select count(*) + any_value(n_passed) + ? from messages, passes"
        return {study.sql(query, [offset]).item() for _ in range(10)}

    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(run_queries, range(4))) == [{13}, {14}, {15}, {16}]
    assert len(builder_calls) == 1


def test_a_study_with_an_executor_can_be_pickled_after_a_query(run_file):
    with ThreadPoolExecutor(1) as executor:
        study = tl.load(run_file, executor=executor)
        study.sql("from task_scores")
        restored = pickle.loads(pickle.dumps(study))
        assert study.store.executor is executor
    assert restored.sql("select count(*) from messages").item() == 10
    assert restored.filter(pl.col("n_recorded") == 6).runs.equals(study.runs)


def test_a_study_is_freed_after_queries_and_analyses(run_file):
    study = tl.load(run_file)
    for name in views.VIEWS:
        study.sql(f"from {name}")
    for analyze in (tl.summary, tl.breakdown, tl.user_errors):
        analyze(study)
    reference = weakref.ref(study)
    del study
    gc.collect()
    assert reference() is None
