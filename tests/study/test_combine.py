import taulens as tl
from builders import UNGRADED, build_one_trial_run, build_task
from taulens.study.combine import combine_studies


def test_a_combined_study_has_the_artifacts_and_tool_types_of_both_sides(save):
    studies = []
    for domain, writes in (("shop", "true"), ("bank", "false")):
        tool_types = save(f"domain,tool,mutates_state\n{domain},refund,{writes}\n", f"{domain}.csv")
        tasks = save([build_task("t0")], f"domains/{domain}/tasks.json")
        run_file = save(build_one_trial_run(1, domain=domain), f"runs/{domain}.json")
        studies.append(tl.load(run_file, tasks.parent, tool_types=tool_types))
    study = combine_studies(*studies, studies[0])
    assert [domain.name for domain in study.artifacts.domains] == ["shop", "bank"]
    assert study.signals["domain", "do_nothing"].rows() == [("shop", "fails"), ("bank", "passes")]
    assert list(study.inputs) == [
        "bank.csv",
        "domains/bank/tasks.json",
        "domains/shop/tasks.json",
        "runs/bank.json",
        "runs/shop.json",
        "shop.csv",
    ]


def test_notes_follow_a_run_to_its_new_label(save):
    first = tl.load(save(build_one_trial_run(1, 1), "a.json"))
    second = tl.load(save(build_one_trial_run(1, UNGRADED), "b.json"))
    notes = combine_studies(first, second).notes
    assert notes["run", "code"].rows() == [("agent-a/shop (b)", "ungraded")]
