import shutil
import uuid

import pytest

import taulens as tl
from builders import build_one_trial_run
from taulens.readers.harbor_tasks import restore_task_id
from taulens.readers.sources import find_sources, list_source_files

SECRET = "message-with-a-key"


def build_trial(task, reward, *, model="model-a", exception=None, **fields):
    exception_info = {"exception_type": exception, "exception_message": SECRET}
    return {
        "id": str(uuid.uuid4()),
        "task_name": f"sierra-research/tau3-bench__tau3-{task}",
        "trial_name": task,
        "agent_info": {"name": "codex", "version": "1", "model_info": {"name": model}},
        "verifier_result": None if reward is None else {"rewards": {"reward": reward}},
        "exception_info": exception_info if exception else None,
        "started_at": "2026-01-01T00:00:00.123456Z",
    } | fields


@pytest.fixture
def save_job(save, tmp_path):
    def write_job(trials, name="job", planned_count=None):
        save({"n_total_trials": planned_count or len(trials), "stats": {}}, f"{name}/result.json")
        for file_name in ("config.json", "lock.json", "job.log"):
            save({}, f"{name}/{file_name}")
        for index, trial in enumerate(trials):
            directory = f"{name}/trial-{index}"
            save(trial, f"{directory}/result.json")
            save({"trial_name": trial["trial_name"]}, f"{directory}/config.json")
            save("text", f"{directory}/trial.log")
            save(build_one_trial_run(1), f"{directory}/agent/results.json")
            save({"task_id": "0", "reward": 1}, f"{directory}/verifier/result.json")
        return tmp_path / name

    return write_job


@pytest.fixture
def job(save_job):
    return save_job([build_trial(f"retail-{i}", reward) for i, reward in enumerate([1, 0, 1])])


@pytest.mark.parametrize("pattern", ["", "result.json", "*", "*/result.json", "**/*.json"])
def test_job_is_one_run_without_skipped_files(job, pattern):
    study = tl.load(job / pattern)
    columns = ("agent", "domain", "estimate", "n_tasks", "n_planned")
    assert tl.summary(study)[columns].rows() == [("model-a", "retail", pytest.approx(2 / 3), 3, 3)]
    assert study.skipped.is_empty()


def test_trials_without_a_job_result_are_one_run(job):
    (job / "result.json").unlink()
    assert tl.summary(tl.load(job))["n_tasks", "n_planned"].rows() == [(3, None)]
    [source] = find_sources(job)
    assert list_source_files(source.files[0]) == source.files


def test_archived_job_is_one_run(job, tmp_path):
    archive = shutil.make_archive(tmp_path / "archive", "zip", tmp_path, job.name)
    assert tl.summary(tl.load(archive))["n_tasks"].to_list() == [3]


@pytest.mark.parametrize("pattern", ["trial-1/result.json", "trial-1", "trial-[01]/result.json"])
def test_subset_of_trials_is_rejected(job, pattern):
    with pytest.raises(tl.InputError, match=r"of the 3 trials .* Pass the job's directory"):
        tl.load(job / pattern)


def test_jobs_and_other_runs_in_one_directory_stay_separate(job, save_job, save, tmp_path):
    save_job([build_trial("retail-0", 0, model="model-b")], "second-job")
    save(build_one_trial_run(1, 1), "job/tau2/result.json")
    assert sorted(tl.summary(tl.load(tmp_path))["agent", "n_tasks"].rows()) == [
        ("agent-a", 2),
        ("model-a", 3),
        ("model-b", 1),
    ]


def test_agent_model_arguments_and_domain_each_distinguish_runs(save_job):
    trials = [
        build_trial("retail-0", 1),
        build_trial("airline-0", 1),
        build_trial("retail-0", 1, model="model-b"),
        build_trial("retail-0", 1, agent_info={"name": "other", "model_info": {"name": "model-a"}}),
        build_trial("retail-0", 1, config={"agent": {"kwargs": {"reasoning_effort": "high"}}}),
    ]
    runs = tl.load(save_job(trials, planned_count=6)).runs
    assert runs["run"].n_unique() == 5
    assert runs["notes"].str.contains("5 of 6 planned trials").all()


def test_attempts_are_trials_and_a_copied_attempt_counts_once(save_job):
    rewards = [("retail-0", 1), ("retail-0", 1), ("retail-1", 1), ("retail-1", 0)]
    trials = [build_trial(*pair) for pair in rewards]
    study = tl.load(save_job([*trials, trials[0]], planned_count=4))
    assert tl.summary(study)["k", "estimate"].rows() == [(1, 0.75), (2, 0.5)]
    assert "Partial" not in study.runs["notes"].item()


def test_raw_simulation_is_the_trial_with_its_id(save_job):
    trials = [build_trial("airline-0", 1), build_trial("retail-0", 0)]
    raw_trial = tl.load(save_job(trials)).raw("model-a/retail", trials[1]["id"])
    assert raw_trial["task_name"] == trials[1]["task_name"]


def test_exceptions_are_scored_as_in_harbor(save_job, cache):
    trials = [
        build_trial("retail-0", 1, exception="AgentTimeoutError", reward_valid=True),
        build_trial("retail-1", None, exception="EnvironmentStartTimeoutError"),
        build_trial("retail-2", 1, exception="ApiRateLimitError", reward_valid=False),
        build_trial("retail-3", None, reward_valid=False),
    ]
    study = tl.load(save_job(trials))
    assert study.simulations.sort("task_id")["passed", "infra_error"].rows() == [
        (True, False),
        (False, True),
        (False, True),
        (None, False),
    ]
    assert "AgentTimeoutError (1)" in study.runs["notes"].item()
    assert not any(SECRET.encode() in f.read_bytes() for f in cache.rglob("*") if f.is_file())


def test_unfinished_trial_makes_the_run_partial(job):
    (job / "trial-1/result.json").unlink()
    study = tl.load(job)
    assert "Partial run: 2 of 3" in study.runs["notes"].item()
    assert study.skipped.is_empty()


def test_truncated_trial_is_reported(job):
    (job / "trial-1/result.json").write_text('{"id": "a')
    with pytest.raises(tl.InputError, match=r"trial-1/result\.json: unexpected end of file"):
        tl.load(job)


def test_other_benchmarks_are_never_scored(save_job):
    other_trial = build_trial("", 1, task_name="terminal-bench/retail-0")
    with pytest.raises(tl.InputError, match="a Harbor job of another benchmark"):
        tl.load(save_job([other_trial]))
    study = tl.load(save_job([other_trial, build_trial("retail-0", 0)], "mixed"))
    assert tl.summary(study)["estimate"].to_list() == [0]
    assert "1 trial of other benchmarks" in study.runs["notes"].item()


@pytest.mark.parametrize(
    ("domain", "slug", "expected"),
    [
        ("airline", "25", "25"),
        ("banking_knowledge", "task-043", "task_043"),
        (
            "telecom",
            "mms-issue-airplane-mode-on-break-apn-mms-setting-persona-none",
            "[mms_issue]airplane_mode_on|break_apn_mms_setting[PERSONA:None]",
        ),
        ("telecom", "mms-issue-airplane-mode-on-new-fault-persona-hard", None),
    ],
)
def test_task_ids_are_restored_from_slugs(domain, slug, expected):
    assert restore_task_id(domain, slug) == expected


def test_unrecognized_task_id_is_kept_with_a_note(save_job):
    study = tl.load(save_job([build_trial("airline-val-1", 1)]))
    assert study.simulations["task_id"].to_list() == ["val-1"]
    assert "will not pair" in study.runs["notes"].item()
