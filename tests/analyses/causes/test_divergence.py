import taulens as tl
from builders import build_call_message, build_message, build_run, build_tool_result

READ = ("get_order_details", {"order_id": "#1"})
ADDRESS = ("modify_user_address", {"user_id": "u1", "city": "Lima"})
CANCEL = ("cancel_pending_order", {"order_id": "#1", "reason": "mistake"})
WRONG_CANCEL = ("cancel_pending_order", {"order_id": "#1", "reason": "other"})


def test_a_failing_trial_is_marked_where_it_leaves_the_nearest_passing_one(save):
    trials = [
        (1, [CANCEL, WRONG_CANCEL, WRONG_CANCEL, WRONG_CANCEL, WRONG_CANCEL]),
        (1, [READ, ADDRESS, CANCEL]),
        (0, [ADDRESS, WRONG_CANCEL]),
        (0, [READ, READ, ADDRESS]),
        (0, [CANCEL, ADDRESS]),
    ]
    run = build_run({"t": [outcome for outcome, _ in trials]}, domain="retail")
    for trial, (simulation, (_, calls)) in enumerate(zip(run["simulations"], trials, strict=True)):
        simulation |= {"id": f"s{trial}", "messages": [build_message("assistant", "Hello.")]}
        for tool, arguments in calls:
            simulation["messages"] += [build_call_message("assistant", tool, **arguments)]
            simulation["messages"] += [build_tool_result("Done.")]
    marks = [row[0].divergences for row in tl.show(tl.load(save(run)), task="t").rows.values()]
    cancel = 'cancel_pending_order {"order_id": "#1", "reason": "mistake"} at its turn 5'
    name = "passing trial 1 (s1)"
    assert marks == [
        {},
        {},
        {3: [f"The {name} does not make this call. It calls {cancel}."]},
        {5: [f"The {name} makes this call too, and later calls {cancel}. This trial does not."]},
        {None: [f"It makes the same writes as the {name}."]},
    ]
