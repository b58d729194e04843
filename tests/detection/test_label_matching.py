import taulens as tl
from builders import build_one_trial_run


def test_a_label_of_a_filtered_out_run_is_not_applied_to_another(save, tmp_path):
    for agent in ("a", "b"):
        content = build_one_trial_run(1, agent=agent)
        content["simulations"][0]["id"] = "0"
        save(content, f"runs/{agent}.json")
    labels = save("run,simulation_id,kind,severity\na/shop,0,other,minor\n", "labels.csv")
    study = tl.load(tmp_path / "runs", labels=labels)
    query = "select run from detections where source = 'labels'"
    assert study.filter(agent="a").sql(query).rows() == [("a/shop",)]
    assert study.filter(agent="b").sql(query).rows() == []
