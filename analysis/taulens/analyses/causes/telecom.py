"""Follow each gold fix of a telecom task through the successful writes.

Telecom grades the device's final state, which many call sequences reach. These rules mirror its
stock simulator, and hold for no other domain.
"""

import math
from collections.abc import Iterator

from taulens.analyses.causes.records import Call, Cause, Conversation, Finding

FIX_KEYWORDS = {
    "toggle_airplane_mode": r"airplane|flight mode",
    "toggle_data": r"mobile data|cellular data",
    "toggle_roaming": r"data roaming",
    "toggle_data_saver_mode": r"data.?saver|saver mode",
    "toggle_wifi_calling": r"wi.?fi calling",
    "set_network_mode_preference": r"network mode|preferred network|network preference|4g",
    "reset_apn_settings": r"\bapn\b|access point",
    "reboot_device": r"reboot|restart",
    "disconnect_vpn": r"\bvpn\b",
    "reseat_sim_card": r"\bsim\b",
    "grant_app_permission": r"permission",
    "make_payment": r"\bpay",
}
"""If no English message of the agent matches, it never mentioned that fix of the user's."""

_TOGGLES = tuple(tool for tool in FIX_KEYWORDS if tool.startswith("toggle_"))
_NETWORK_SEARCHES = (
    *_TOGGLES[:3],
    "reboot_device",
    "reseat_sim_card",
    "set_apn_settings",
    "set_network_mode_preference",
)


def diagnose_telecom_state(conversation: Conversation) -> list[Finding]:
    """Return the writes, made or missed, that keep the task's assertions from holding."""
    state = _State(conversation)
    if "transfer_to_human_agents" in state.gold:  # The service must stay off.
        return [_describe_harm(call) for call in state.list_writes("resume_line")[-1:]]
    connection = [*state.check_toggles(), *state.check_sim(), *state.check_apn()]
    blocks_search = any(f.tool not in _TOGGLES[1:] for f in connection)
    return [
        *connection,
        *state.check_network_mode(),
        *state.check_vpn(),
        *state.check_permissions(),
        *state.check_refuel(),
        *state.check_line_roaming(),
        *state.check_bill(),
        *state.check_suspension(needs_reboot=not blocks_search),
    ]


def _describe_harm(call: Call) -> Finding:
    return Finding(Cause.EXTRA_WRITE, call.side, call.tool, actual=call.arguments, turn=call.turn)


def _describe_argument(gold: Call, call: Call, name: str, actual: object = None) -> Finding:
    values = gold.arguments.get(name), call.arguments.get(name) if actual is None else actual
    return Finding(Cause.WRONG_ARGUMENT, gold.side, gold.tool, name, *values, call.turn)


def _describe_reversal(gold: Call, call: Call) -> Finding:
    return Finding(
        Cause.MISSING_WRITE, gold.side, gold.tool, turn=call.turn, detail="Done, and undone again."
    )


class _State:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.gold = {call.tool: call for call in conversation.gold}
        self.writes = [call for call in conversation.calls if call.succeeded and call.writes]
        self.needs_speed = "assert_internet_speed" in conversation.assertions
        self.needs_mms = "assert_can_send_mms" in conversation.assertions
        self.needs_data = self.needs_speed or self.needs_mms
        self.is_abroad = "set_user_location(abroad=true)" in conversation.setup_functions
        lines = (call.arguments.get("line_id") for call in conversation.gold)
        self.line_id = next(filter(None, lines), None)

    def list_writes(self, *tools: str) -> list[Call]:
        return [call for call in self.writes if call.tool in tools]

    def list_line_writes(self, *tools: str) -> list[Call]:
        """List the writes on the user's line, or on any line if no gold action names it."""
        calls = self.list_writes(*tools)
        return [c for c in calls if self.line_id in (None, c.arguments.get("line_id"))]

    def describe_missing(self, gold: Call, target: str | None = None) -> Finding:
        """Describe `gold` as made with another value of `target`, as refused, or as not made."""
        if target and (others := self.list_writes(gold.tool)):
            return _describe_argument(gold, others[-1], target)
        refused = [c for c in self.conversation.calls if c.tool == gold.tool and not c.succeeded]
        finding = Finding(Cause.MISSING_WRITE, gold.side, gold.tool, expected=gold.arguments)
        if refused and gold.side == "agent":
            last = refused[-1]
            return finding._replace(cause=Cause.WRITE_ERROR, actual=last.result, turn=last.turn)
        return finding

    def check_toggles(self) -> Iterator[Finding]:
        is_relevant = {
            "toggle_airplane_mode": True,
            "toggle_data": self.needs_data,
            "toggle_roaming": self.is_abroad,
            "toggle_data_saver_mode": self.needs_speed,
        }
        for tool in _TOGGLES:
            calls, gold = self.list_writes(tool), self.gold.get(tool)
            if gold and len(calls) % 2 == 0:
                yield _describe_reversal(gold, calls[-1]) if calls else self.describe_missing(gold)
            elif not gold and len(calls) % 2 and is_relevant.get(tool):
                yield _describe_harm(calls[-1])

    def check_sim(self) -> Iterator[Finding]:
        if (gold := self.gold.get("reseat_sim_card")) and not self.list_writes(gold.tool):
            yield self.describe_missing(gold)

    def check_apn(self) -> Iterator[Finding]:
        gold = self.gold.get("reset_apn_settings")
        is_working, is_reset_pending, harmful = gold is None, False, None
        for call in self.list_writes("reset_apn_settings", "reboot_device", "set_apn_settings"):
            if call.tool == "set_apn_settings":
                is_working, is_reset_pending, harmful = self._is_working_apn(call), False, call
            elif call.tool == "reset_apn_settings":
                is_reset_pending = True
            elif is_reset_pending:
                is_working, is_reset_pending = True, False
        if is_working:
            return
        if gold and is_reset_pending:
            yield Finding(Cause.MISSING_WRITE, gold.side, "reboot_device", expected={})
        elif gold:
            yield self.describe_missing(gold)
        elif harmful:
            yield _describe_harm(harmful)

    def _is_working_apn(self, call: Call) -> bool:
        settings = call.arguments.get("apn_settings")
        settings = settings if isinstance(settings, dict) else {}
        # An omitted URL gets the default one.
        has_url = settings.get("mmsc_url", "") is not None or not self.needs_mms
        return has_url and settings.get("apn_name") != "broken"

    def check_network_mode(self) -> Iterator[Finding]:
        tool = "set_network_mode_preference"
        calls, gold = self.list_writes(tool), self.gold.get(tool)
        if not calls:
            yield from [self.describe_missing(gold)] if gold else ()
            return
        mode = calls[-1].arguments.get("mode")
        if mode != "4g_5g_preferred" if self.needs_speed else self.needs_mms and mode == "2g_only":
            yield _describe_argument(gold, calls[-1], "mode") if gold else _describe_harm(calls[-1])

    def check_vpn(self) -> Iterator[Finding]:
        # Switching airplane mode on disconnects it too.
        starts_on = "turn_airplane_mode_on" in self.conversation.setup_functions
        is_switched_on = len(self.list_writes("toggle_airplane_mode")) > starts_on
        gold = self.gold.get("disconnect_vpn")
        if gold and not (is_switched_on or self.list_writes(gold.tool)):
            yield self.describe_missing(gold)

    def check_permissions(self) -> Iterator[Finding]:
        granted = [
            {**call.arguments, "permission": str(call.arguments.get("permission")).lower()}
            for call in self.list_writes("grant_app_permission")
        ]
        for gold in self.conversation.gold:
            if gold.tool == "grant_app_permission" and gold.arguments not in granted:
                yield self.describe_missing(gold)

    def check_refuel(self) -> Iterator[Finding]:
        if not (gold := self.gold.get("refuel_data")):
            return
        if not (calls := self.list_line_writes(gold.tool)):
            yield self.describe_missing(gold, "line_id")
            return
        amounts = [call.arguments.get("gb_amount") for call in (gold, *calls)]
        expected, *parts = (a if isinstance(a, int | float) else math.nan for a in amounts)
        if not math.isclose(sum(parts), expected):
            yield _describe_argument(gold, calls[-1], "gb_amount", sum(parts))

    def check_line_roaming(self) -> Iterator[Finding]:
        gold = self.gold.get("enable_roaming")
        calls = self.list_line_writes("enable_roaming", "disable_roaming")
        if calls and calls[-1].tool == "disable_roaming" and self.is_abroad:
            yield _describe_reversal(gold, calls[-1]) if gold else _describe_harm(calls[-1])
        elif gold and not calls:
            yield self.describe_missing(gold, "line_id")

    def check_bill(self) -> Iterator[Finding]:
        if not (gold := self.gold.get("send_payment_request")):
            return
        bill_id = str(gold.arguments.get("bill_id"))
        calls = [
            call
            for call in self.list_writes(gold.tool, "make_payment")
            if bill_id == call.arguments.get("bill_id") or f" {bill_id}." in call.result
        ]
        if not calls:
            yield self.describe_missing(gold, "bill_id")
        elif all(call.tool == gold.tool for call in calls):
            yield Finding(Cause.MISSING_WRITE, "user", "make_payment", expected={})
        elif calls[-1].tool == gold.tool:  # The bill awaits payment again.
            yield _describe_harm(calls[-1])

    def check_suspension(self, *, needs_reboot: bool) -> Iterator[Finding]:
        gold = self.gold.get("resume_line")
        calls = self.list_line_writes("resume_line", "suspend_line")
        if calls and calls[-1].tool == "suspend_line":
            yield _describe_harm(calls[-1])
        elif gold and not calls:
            yield self.describe_missing(gold, "line_id")
        elif gold and needs_reboot:
            later = self.writes[self.writes.index(calls[-1]) :]
            if not any(call.tool in _NETWORK_SEARCHES for call in later):
                yield Finding(Cause.MISSING_WRITE, "user", "reboot_device", expected={})
