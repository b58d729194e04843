import re

import pytest

import taulens as tl
from builders import (
    build_action,
    build_call_message,
    build_message,
    build_one_trial_run,
    build_run,
    build_task,
    build_tool_result,
)
from taulens.analyses.transcripts.display import build_anchor, render_linked_page
from taulens.synthetic import PlantedParameters, generate_run


@pytest.fixture
def study(save):
    content = build_one_trial_run(0, domain="retail")
    actions = [
        build_action("get_order_details", order_id="1"),
        build_action("cancel_pending_order"),
    ]
    content["tasks"] = [build_task("t0", actions)]
    content["simulations"][0] |= {
        "id": "abc123",
        "messages": [
            build_message("assistant", "Hi!"),
            build_message("user", "Hello, please cancel my order.\n<b>Thanks</b>\x1b[2J"),
            build_call_message("assistant", "get_order_details", order_id="1"),
            build_tool_result("x" * 450),
            build_message("assistant", "Do you confirm?"),
            build_message("user", "Yes, please go ahead. ###STOP###"),
        ],
    }
    labels = save("simulation_id,kind,turn,note\nabc123,other,99,Too polite.", "labels.csv")
    return tl.load(save(content), labels=labels)


def test_the_text_has_gold_actions_messages_and_each_sources_flags(study):
    assert repr(tl.show(study, "abc")).splitlines() == [
        "agent-a/retail, task t0, abc123",
        "Failed, trial 0, ended by user_stop.",
        "    brief  Ask about t0.",
        '      met  get_order_details {"order_id":"1"} (agent)',
        "   MISSED  cancel_pending_order {} (agent)",
        "    CAUSE  missing_write in cancel_pending_order (agent).",
        "     FLAG  other (labels). Too polite.",
        "",
        "  0 agent  Hi!",
        "  1 user   Hello, please cancel my order.",
        "           <b>Thanks</b>\\x1b[2J",
        '  2 agent  → get_order_details {"order_id":"1"}',
        "  3 tool   " + "x" * 450,
        "  4 agent  Do you confirm?",
        "  5 user   Yes, please go ahead. ###STOP###",
        "     FLAG  early_stop, critical_hindered (rules). Ends in the message that asks the agent "
        'to act: "Yes, please go ahead."',
    ]


def test_the_linked_page_escapes_truncates_and_anchors_a_conversation(study):
    key = ("agent-a/retail", "abc123")
    page = render_linked_page(study, [[key], [key]], "a study")
    assert re.findall(r'class="transcripts[^>]* id="(\w+)"', page) == [build_anchor(key)]
    assert "&lt;b&gt;Thanks&lt;/b&gt;\\x1b[2J" in page
    assert f">{'x' * 400} <i>… 50 more characters</i>" in page
    assert re.findall(r'<p class="flag">(\w+)', page) == ["other", "early_stop"]
    assert re.findall(r'<li class="(\w+)">', page) == ["met", "missed"]


def test_a_label_is_not_shown_on_another_run_with_the_same_id(save):
    contents = [build_one_trial_run(1, agent="a"), build_one_trial_run(0, agent="b")]
    for day, content in enumerate(contents, 1):
        content["simulations"][0] |= {"id": "x", "start_time": f"2025-01-0{day}T00:00:00"}
    labels = save("simulation_id,kind,run\nx,loop,b/shop", "labels.csv")
    study = tl.load(save(contents[0], "a.json"), save(contents[1], "b.json"), labels=labels)
    pages = [render_linked_page(study, [[(label, "x")]], "") for label in ("a/shop", "b/shop")]
    assert [page.count('class="flag"') for page in pages] == [0, 1]


def test_a_task_is_shown_with_one_row_per_trial_and_one_column_per_run(save):
    plant = PlantedParameters(1, 0.4)
    contents = [generate_run(agent, "default", plant, n_tasks=2, n_trials=3) for agent in "ab"]
    study = tl.load(save(contents[0], "a.json"), save(contents[1], "b.json"))
    task_id = contents[0]["tasks"][1]["id"]
    grid = tl.show(study, task=task_id)
    first_ids, second_ids = (
        [s["id"] for s in content["simulations"] if s["task_id"] == task_id] for content in contents
    )
    shown_ids = [tuple(t.simulation_id for t in row) for row in grid.rows.values()]
    assert shown_ids == list(zip(first_ids, second_ids, strict=True))
    assert "Synthetic data: these conversations were generated" in grid.render_page("Title")
    assert tl.show(study, task=task_id, trial=2)._repr_html_().count("<article>") == 2


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "exactly one of `simulation` and `task`"),
        ({"task": 4}, "No conversation has the task_id '4'. It is a prefix of 1 id: 41."),
        ({"task": "t"}, "It is a prefix of 2 ids: t1 and t2."),
        ({"task": 41, "trial": 1}, "No conversation has the task_id '41' in trial 1."),
    ],
)
def test_a_selection_without_exactly_one_id_is_rejected(save, keywords, message):
    study = tl.load(save(build_run({"41": [1], "t1": [1], "t2": [1]})))
    with pytest.raises(tl.InputError, match=re.escape(message)):
        tl.show(study, **keywords)


def test_a_public_conversation_shows_its_missed_action_and_flagged_turn(data):
    text = repr(tl.show(tl.load(data / "study"), "5f3b5631"))
    assert "MISSED  exchange_delivered_order_items" in text
    assert "FLAG  early_stop" in text.partition(" 22 user")[2]
