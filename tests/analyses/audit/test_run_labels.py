import taulens as tl


def test_a_finding_names_its_own_run_in_a_file_of_several(save):
    path = save("model,task_id,reward\na,t0,1\na,t1,\nb,t0,1\nb,t1,0\n", "rewards.csv")
    findings = tl.audit(tl.load(path)).filter(check="unscored-simulations")
    assert findings["run"].to_list() == ["a/unknown"]
