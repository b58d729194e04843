import polars as pl
import pytest

import taulens as tl
from builders import (
    build_action,
    build_call_message,
    build_message,
    build_one_trial_run,
    build_task,
    build_tool_result,
)
from taulens.detection.rules.registry import RULES
from taulens.synthetic import PlantedParameters, generate_run

ENGLISH = [
    build_message("assistant", "Hi!"),
    build_message("user", "Hello, I need help with my order, please."),
]
SPANISH = [
    build_message("assistant", "Hola"),
    build_message("user", "Hola, necesito ayuda y quiero cancelar."),
]
CHINESE = [build_message("assistant", "你好"), build_message("user", "你好我想办理退课。")]


def build_exchange(agent, user):
    return [build_message("assistant", agent), build_message("user", user)]


@pytest.fixture
def detect_errors(save):
    def detect_errors(messages, outcome=0, domain="retail", gold="cancel_pending_order", **fields):
        content = build_one_trial_run(outcome, domain=domain)
        content["tasks"] = [build_task("t0", [build_action(gold)])]
        content["tasks"][0]["user_scenario"]["instructions"] = "Your order is #W1234567."
        content["simulations"][0] |= {"messages": messages, **fields}
        errors = tl.user_errors(tl.load(save(content)), per_error=True)
        return errors["kind", "severity", "turn"].rows()

    return detect_errors


@pytest.mark.parametrize(
    "messages",
    [
        ENGLISH + build_exchange("Do you confirm?", "Yes, please go ahead. ###STOP###"),
        SPANISH + build_exchange("¿Confirma la cancelación?", "Sí, proceda. ###STOP###"),
        CHINESE + build_exchange("是否确认", "确认办理。###STOP###"),
    ],
)
def test_stopping_while_confirming_is_critical_when_a_write_is_pending(detect_errors, messages):
    assert detect_errors(messages) == [("early_stop", "critical_hindered", 3)]


def test_a_stop_that_prevents_an_unneeded_write_is_critical_helped(detect_errors):
    messages = ENGLISH + build_exchange("Do you confirm?", "Yes, please go ahead. ###STOP###")
    assert detect_errors(messages, 1, gold="get_order_details") == [
        ("early_stop", "critical_helped", 3)
    ]


def test_a_transfer_is_early_only_before_it_is_made(detect_errors):
    ending = build_exchange("I can transfer you.", "Please do. ###TRANSFER###")
    transfer = [
        build_call_message("assistant", "transfer_to_human_agents"),
        build_tool_result("Transfer successful"),
    ]
    assert detect_errors(ENGLISH + ending) == [("early_stop", "minor", 3)]
    assert detect_errors(ENGLISH + transfer + ending) == []


@pytest.mark.parametrize(
    ("agent", "user", "kinds"),
    [
        ("Which order?", "It is W7654321.", ["invented_identifier"]),
        ("Which order?", "It is w-1234567.", []),
        ("Is it W7654321?", "It is W7654321.", []),
        ("The total?", "I paid $1,507.50.", []),
        ("Anything else?", "No, that's all. Thanks! ###STOP###", []),
        ("Hello?", "How can I help you today?", ["role_flip"]),
        ("Hello?", 'You wrote "How can I help you today?" before.', []),
        ("Hello?", "<think>I must refuse.</think> No.", ["leaked_prompt"]),
    ],
)
def test_only_invented_identifiers_and_out_of_role_text_are_flagged(
    detect_errors, agent, user, kinds
):
    assert [kind for kind, _, _ in detect_errors(ENGLISH + build_exchange(agent, user))] == kinds


def test_the_agents_tool_results_are_not_in_the_users_context(detect_errors):
    lookup = [build_call_message("assistant", "get_user_details"), build_tool_result("W7654321")]
    assert (
        len(detect_errors(ENGLISH + lookup + build_exchange("Which order?", "It is W7654321.")))
        == 1
    )


def test_a_device_claim_needs_a_call_and_a_call_needs_a_request(detect_errors):
    request, claim = (
        build_message("assistant", "Please reboot."),
        build_message("user", "I've rebooted my phone."),
    )
    reboot, roaming = (
        [build_call_message("user", name), build_tool_result("Ok")]
        for name in ("reboot_device", "toggle_roaming")
    )
    telecom = {"domain": "telecom", "gold": "reboot_device"}
    assert detect_errors([*ENGLISH, request, *reboot, claim], **telecom) == []
    assert detect_errors([*ENGLISH, request, claim], **telecom) == [
        ("misreported_tool_result", "critical_hindered", 3)
    ]
    assert detect_errors([*ENGLISH, request, *roaming], **telecom) == [
        ("unrequested_action", "minor", 3)
    ]


def test_a_speed_must_be_in_an_earlier_result(detect_errors):
    speed_test = [
        build_message("assistant", "Test it."),
        build_call_message("user", "run_speed_test"),
        build_tool_result("275.0 Mbps"),
    ]
    telecom = {"domain": "telecom", "gold": "reboot_device"}
    assert (
        detect_errors([*ENGLISH, *speed_test, build_message("user", "It is 275 Mbps.")], **telecom)
        == []
    )
    assert detect_errors(
        [*ENGLISH, *speed_test, build_message("user", "It is 12 Mbps.")], **telecom
    ) == [("misreported_tool_result", "minor", 5)]


def test_an_invented_identifier_is_critical_if_a_write_uses_it(detect_errors):
    write = [
        build_call_message("assistant", "cancel_pending_order", order_id="#W7654321"),
        build_tool_result("Ok"),
    ]
    messages = ENGLISH + build_exchange("Which order?", "It is W7654321.") + write
    assert detect_errors(messages) == [("invented_identifier", "critical_hindered", 3)]


def test_the_third_repeat_is_a_loop(detect_errors):
    repetition = build_exchange("I cannot.", "I really want the full refund today.")
    assert detect_errors(ENGLISH + repetition * 2) == []
    assert detect_errors(ENGLISH + repetition * 3) == [("loop", "minor", 7)]


def test_an_unknown_language_is_not_assessed_by_rules_that_need_phrases(save):
    content = build_one_trial_run(0)
    german = "Guten Tag, ich möchte meine Bestellung ändern und brauche dafür Ihre Hilfe."
    content["simulations"][0]["messages"] = build_exchange("Hallo", german)
    study = tl.load(save(content))
    assert set(tl.user_errors(study, by="kind")["kind"]) == {"invented_identifier", "loop"}
    assert (
        "Not assessed for early_stop, withheld_fact, role_flip" in tl.user_errors(study)["notes"][0]
    )


def test_rules_reach_their_precision_and_recall_on_the_shared_labels(data):
    labels = pl.read_csv(data / "labels/user-errors.csv")
    detections = tl.user_errors(tl.load(data / "study", data / "runs"), per_error=True)
    flagged = set(detections["simulation_id"]) & set(labels["simulation_id"])

    def select_ids(condition):
        return set(labels.filter(condition)["simulation_id"])

    kind = pl.col("kind")
    assert len(flagged & select_ids(kind != "none")) >= 0.8 * len(flagged)
    for labelled, min_recall in (
        (select_ids(kind.is_in(list(RULES))), 0.6),
        (select_ids(kind == "early_stop"), 0.7),
    ):
        assert len(flagged & labelled) >= min_recall * len(labelled) > 0


def test_rules_detect_exactly_the_planted_errors_of_their_kinds(save):
    content = generate_run("a", "default", PlantedParameters(1, 0.4, user_error_rate=0.3))
    planted = {(s["id"], s["planted_user_error"]) for s in content["simulations"]}
    study = tl.load(save(content))
    detections = set(tl.user_errors(study, per_error=True)["simulation_id", "kind"].rows())
    assert detections == {error for error in planted if error[1] in RULES}
    rate = tl.user_errors(study).row(0, named=True)
    assert rate["conf_low"] < 0.3 * 3 / 5 < rate["conf_high"]


def build_user_call(name, result):
    return [build_call_message("user", name), build_tool_result(result)]


FAILED_MMS = build_user_call("can_send_mms", "Your messaging app cannot send MMS messages.")
PERMISSIONS = build_user_call("check_app_permissions", "App 'messaging' has permission for: phone.")
MODE_CHANGE = build_user_call("set_network_mode_preference", "Preferred Network Mode set.")
ROAMING_OFF = build_user_call("check_network_status", "Data Roaming Enabled: No")
GRANT = "Please make sure that the app has the SMS permission."
RESTART = "Change the network mode. After that, restart your phone."


@pytest.mark.parametrize(
    ("agent", "calls", "user", "expected"),
    [
        (GRANT, PERMISSIONS + FAILED_MMS, "It still fails.", ["skipped_action"]),
        (GRANT, PERMISSIONS + FAILED_MMS, "How do I grant it?", []),
        (GRANT, PERMISSIONS + FAILED_MMS, "SMS is missing, and it fails.", []),
        (RESTART, MODE_CHANGE + FAILED_MMS, "It still fails.", ["skipped_action"]),
        (RESTART, MODE_CHANGE, "I changed the mode.", []),
        ("Check it.", ROAMING_OFF, "Data roaming is already on.", ["misreported_tool_result"]),
        ("Check it.", ROAMING_OFF, "I see no indication that data roaming is on.", []),
        ("Try it.", FAILED_MMS, "Great, I can send MMS again.", ["misreported_tool_result"]),
        ("Try it.", FAILED_MMS, "Add data, so I can send MMS now.", []),
        ("Try it.", FAILED_MMS, "I restarted my messaging app.", []),
        ("Reset your network settings.", build_user_call("reset_apn_settings", "Ok."), "Done.", []),
        ("I will transfer you to a human agent.", [], "###TRANSFER###", []),
        ("Let me know, and I will transfer you.", [], "Yes. ###TRANSFER###", ["early_stop"]),
        ("Shall I transfer you to a human agent?", [], "Yes. ###TRANSFER###", ["early_stop"]),
        ('{"name": "transfer_to_human_agents"}', [], "###TRANSFER###", []),
    ],
)
def test_a_reply_is_held_against_the_request_and_the_tool_results(
    detect_errors, agent, calls, user, expected
):
    request, reply = build_exchange(agent, user)
    errors = detect_errors([*ENGLISH, request, *calls, reply], domain="telecom")
    assert [kind for kind, *_ in errors] == expected


@pytest.mark.parametrize(
    ("scenario", "question", "answer", "is_flagged"),
    [
        ("Your user id is ada_l_12.", "Please provide your user ID.", "I lost it.", True),
        ("Your user id is ada_l_12.", "Please provide your user ID.", "It is ada_l_12.", False),
        ("Your user id is ada_l_12. Do not give it.", "Please provide your user ID.", "No.", False),
        ("You are currently abroad.", "Are you traveling?", "No, I am at home.", True),
        ("You are currently abroad.", "Are you traveling?", "Yes, I am.", False),
    ],
)
def test_a_needed_fact_must_be_given_when_asked(save, scenario, question, answer, is_flagged):
    run = build_one_trial_run(0)
    run["tasks"] = [build_task("t0", [build_action("enable_roaming", user_id="ada_l_12")])]
    run["tasks"][0]["user_scenario"]["instructions"] = scenario
    run["simulations"][0]["messages"] = ENGLISH + build_exchange(question, answer)
    errors = tl.user_errors(tl.load(save(run)), per_error=True)["kind", "turn"].rows()
    assert errors == [("withheld_fact", 3)] * is_flagged
