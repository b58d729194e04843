"""Three fictional domains, and their tasks in tau2's format."""

from dataclasses import dataclass
from random import Random
from typing import Any

TRANSFER_TOOL = "transfer_to_human_agents"


@dataclass(frozen=True)
class Fault:
    """A defect, and the tool call that fixes it."""

    name: str
    side: str
    tool: str
    instruction: str
    tool_result: str


@dataclass(frozen=True)
class Domain:
    name: str
    intent: str
    complaint: str
    faults: tuple[Fault, ...]

    @property
    def policy(self) -> str:
        steps = "\n".join(f"- For {fault.name}, {fault.instruction}." for fault in self.faults)
        return f"# Synthetic {self.name} policy\nLook up the account first.\n{steps}"


def _build_faults(side: str, *rows: tuple[str, str, str, str]) -> tuple[Fault, ...]:
    """Build faults that `side` fixes, from rows of name, tool, instruction and tool result."""
    return tuple(Fault(name, side, tool, text, result) for name, tool, text, result in rows)


BROADBAND = Domain(
    "broadband",
    "connection_issue",
    "my internet keeps dropping",
    _build_faults(
        "user",
        ("cable_loose", "reseat_cable", "reseat the wall cable", "The link light is green."),
        ("router_hung", "restart_router", "restart the router", "The router is back up."),
        ("wifi_off", "enable_wifi", "switch the Wi-Fi on", "Wi-Fi is on."),
        ("bad_channel", "change_channel", "pick another channel", "Now on channel 11."),
        ("old_firmware", "update_firmware", "update the firmware", "Firmware is current."),
        ("stale_dns", "flush_dns", "flush the DNS cache", "The cache is empty."),
        ("vpn_on", "disconnect_vpn", "disconnect the VPN", "The VPN is off."),
        ("eco_mode", "disable_eco_mode", "turn off eco mode", "Eco mode is off."),
    )
    + _build_faults(
        "assistant",
        ("line_capped", "lift_cap", "lift the speed cap", "The cap is lifted."),
        ("port_stuck", "reset_port", "reset the exchange port", "The port is reset."),
    ),
)
THERMOSTAT = Domain(
    "thermostat",
    "heating_issue",
    "the heating will not come on",
    _build_faults(
        "user",
        ("flat_battery", "replace_battery", "replace the battery", "The battery is full."),
        ("away_mode", "leave_away_mode", "leave away mode", "The mode is now home."),
        ("unpaired", "pair_boiler", "pair it with the boiler", "The boiler is paired."),
        ("wrong_clock", "set_clock", "set the clock", "The clock is right."),
        ("child_lock", "release_lock", "release the child lock", "The lock is off."),
        ("low_target", "raise_target", "raise the target", "The target is 20 degrees."),
    )
    + _build_faults(
        "assistant",
        ("plan_lapsed", "renew_plan", "renew the service plan", "The plan is active."),
        ("no_schedule", "restore_schedule", "restore the schedule", "It is restored."),
    ),
)
BOOKSHOP = Domain(
    "bookshop",
    "order_issue",
    "something is wrong with my order",
    _build_faults(
        "assistant",
        ("wrong_address", "change_address", "correct the address", "The address is saved."),
        ("double_charge", "refund_charge", "refund the extra charge", "$18 is refunded."),
        ("wrong_edition", "swap_edition", "swap the edition", "The edition is swapped."),
        ("late_parcel", "upgrade_shipping", "upgrade the shipping", "It ships tomorrow."),
        ("no_voucher", "apply_voucher", "apply the voucher", "The voucher is applied."),
        ("no_wrapping", "add_wrapping", "add gift wrapping", "Wrapping is added."),
    ),
)

_PERSONAS = {"None": None, "Easy": "You are patient and precise.", "Hard": "You are flustered."}


@dataclass(frozen=True)
class Task:
    domain: Domain
    faults: tuple[Fault, ...]
    """Empty if the task requires a transfer."""
    persona: str
    account: str
    difficulty: float
    """Uniform on [0, 1). It is the same in every run, so trials and runs are correlated."""

    @property
    def id(self) -> str:
        issues = "|".join(sorted(fault.name for fault in self.faults)) or "legal_dispute"
        return f"[{self.domain.intent}]{issues}[PERSONA:{self.persona}]"

    @property
    def user_action_count(self) -> int:
        return sum(fault.side == "user" for fault in self.faults)

    def build_arguments(self, side: str) -> dict[str, str]:
        return {} if side == "user" else {"account_id": self.account}

    def build_gold_actions(self) -> list[dict[str, Any]]:
        calls = [(fault.side, fault.tool) for fault in self.faults] or [
            ("assistant", TRANSFER_TOOL)
        ]
        return [
            {
                "action_id": f"{tool}_{step}",
                "requestor": side,
                "name": tool,
                "arguments": self.build_arguments(side),
            }
            for step, (side, tool) in enumerate(calls)
        ]

    def as_tau2(self) -> dict[str, Any]:
        problem = f"{self.domain.complaint}. The account is {self.account}."
        return {
            "id": self.id,
            "description": {"purpose": "Synthetic task."},
            "user_scenario": {
                "persona": _PERSONAS[self.persona],
                "instructions": f"Say: {problem}",
            },
            "ticket": f"The customer says: {problem}",
            "evaluation_criteria": {
                "actions": self.build_gold_actions(),
                "reward_basis": ["ACTION"],
            },
        }


def sample_tasks(domain: Domain, task_count: int, seed: int) -> list[Task]:
    """Sample `task_count` distinct tasks. The first two require a transfer."""
    random = Random(f"{seed}/{domain.name}")
    tasks: dict[str, Task] = {}
    while len(tasks) < task_count:
        fault_count = 0 if len(tasks) < 2 else random.randint(1, len(domain.faults) - 1)
        task = Task(
            domain,
            faults=tuple(random.sample(domain.faults, fault_count)),
            persona=random.choice(list(_PERSONAS)),
            account=f"A{random.randint(1000, 9999)}",
            difficulty=random.random(),
        )
        tasks.setdefault(task.id, task)
    return list(tasks.values())
