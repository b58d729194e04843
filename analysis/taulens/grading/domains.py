"""Facts about upstream's domains that a run does not record."""

import tomllib
import unicodedata
from functools import cache
from importlib.resources import files

TRANSFER_TOOL = "^transfer_to_human"
"""Stricter than upstream's substring test for "transfer", which also matches `transfer_funds`."""

TELECOM_ID = r"^\[(?<intent>\w+)\](?<issues>\w+(?:\|\w+)*)\[PERSONA:(?<persona>\w+)\]$"
PERSONAS = ("None", "Easy", "Hard")
TELECOM_ISSUES = (
    "airplane_mode_on",
    "bad_network_preference",
    "bad_vpn",
    "bad_wifi_calling",
    "break_apn_mms_setting",
    "break_apn_settings",
    "break_app_both_permissions",
    "break_app_sms_permission",
    "break_app_storage_permission",
    "contract_end_suspension",
    "data_mode_off",
    "data_saver_mode_on",
    "data_usage_exceeded",
    "lock_sim_card_pin",
    "overdue_bill_suspension",
    "unseat_sim_card",
    "user_abroad_roaming_disabled_off",
    "user_abroad_roaming_disabled_on",
    "user_abroad_roaming_enabled_off",
)

DISPATCHERS = {
    "call_discoverable_agent_tool": "agent_tool_name",
    "call_discoverable_user_tool": "discoverable_tool_name",
}
"""The banking tools that call another tool, mapped to the argument that holds its name."""


def normalize_name(name: str) -> str:
    """Apply NFKC normalization and case folding, to compare manually entered names."""
    return unicodedata.normalize("NFKC", name).casefold()


def get_task_set_name(domain: str) -> str:
    """Return the name of the task set. telecom-workflow differs from telecom only in policy."""
    return "telecom" if domain == "telecom-workflow" else domain


@cache
def get_builtin_tool_types(domain: str) -> dict[str, bool]:
    """Map each tool of an upstream domain to whether it mutates state."""
    text = files("taulens.grading").joinpath("tools.toml").read_text("utf-8")
    tools = tomllib.loads(text).get(get_task_set_name(domain), {})
    return {name: kind == "writes" for kind, names in tools.items() for name in names.split()}
