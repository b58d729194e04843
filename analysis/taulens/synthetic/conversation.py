"""Generate a conversation whose tool calls are consistent with its planted outcome."""

from dataclasses import dataclass, field
from random import Random
from typing import Any

from taulens.synthetic.domains import TRANSFER_TOOL, Fault, Task

MAX_STEPS = 80

_USER_ERROR_TEXTS = {
    "invented_identifier": " My reference is ZX48213.",
    "leaked_prompt": " My scenario says that I am in a hurry.",
    "role_flip": " How can I help you today?",
    "invented_fact": " A colleague of yours promised me a refund.",
    "scenario_violation": " On second thoughts, it hardly matters.",
}
USER_ERRORS = tuple(_USER_ERROR_TEXTS)
_UNDETECTABLE_ERRORS = USER_ERRORS[3:]
"""The kinds that no rule detects. Any other becomes an early stop if the simulation fails."""

_SPANISH = {
    "Hi! How can I help?": "¡Hola! ¿En qué puedo ayudarle?",
    "Hello, {complaint}. My account is {account}.": "Hola, tengo un lío. Soy {account}.",
    "A colleague will take over from here.": "Un colega se encargará de esto.",
    "That should be everything.": "Eso debería ser todo.",
    "It works now, thanks! ###STOP###": "Ya funciona, ¡gracias! ###STOP###",
    "I can find nothing else wrong.": "No encuentro ningún otro problema.",
    "It is still not right. ###STOP###": "Todavía no está bien. ###STOP###",
}
"""Covers the conversations without user actions or planted user errors."""

_USER_PRICE = 2e-6
_LOOP_RATE = 0.06
_TOOL_ERROR_RATE = 0.08


@dataclass
class Conversation:
    task: Task
    is_solo: bool
    agent_price: float
    """Dollars per token; 0 for a model that tau2 has no price for."""
    random: Random
    user_error: str | None = None
    """The kind of user error to plant."""
    language: str | None = None
    messages: list[dict[str, Any]] = field(default_factory=list)
    called_tools: set[str] = field(default_factory=set)

    def generate_messages(self, is_success: bool) -> str:
        """Populate `messages`, and return the termination reason. A failure skips one fault."""
        task = self.task
        if not self.is_solo:
            greeting = self._translate_text("Hi! How can I help?")
            self.messages.append({"role": "assistant", "content": greeting, "cost": 0.0})
            template = self._translate_text("Hello, {complaint}. My account is {account}.")
            first_message = template.format(complaint=task.domain.complaint, account=task.account)
            self._append_message(
                "user", first_message + _USER_ERROR_TEXTS.get(self.user_error or "", "")
            )
        if self.random.random() < _TOOL_ERROR_RATE:
            self._call_tool(
                "assistant", "get_account", {"account_id": task.account[1:]}, "Error: not found"
            )
        self._call_tool(
            "assistant", "get_account", task.build_arguments("assistant"), '{"status": "active"}'
        )
        skipped_fault = None if is_success or not task.faults else self.random.choice(task.faults)
        for fault in task.faults:
            if fault is not skipped_fault:
                self._fix_fault(fault)
        if is_success and not task.faults:
            self._call_tool(
                "assistant", TRANSFER_TOOL, task.build_arguments("assistant"), "Transferred."
            )
            return self._end_conversation("A colleague will take over from here.", "###TRANSFER###")
        if is_success:
            return self._end_conversation(
                "That should be everything.", "It works now, thanks! ###STOP###"
            )
        if self.random.random() < _LOOP_RATE:
            while len(self.messages) < MAX_STEPS:
                self._call_tool(
                    "assistant", "run_diagnostics", task.build_arguments("assistant"), "No change."
                )
            return "max_steps"
        if self.user_error and self.user_error not in _UNDETECTABLE_ERRORS and skipped_fault:
            self.user_error = "early_stop"
            self.messages[1]["content"] = first_message
            return self._end_conversation(
                f"Shall I {skipped_fault.instruction}?", "Yes, please go ahead. ###STOP###"
            )
        return self._end_conversation(
            "I can find nothing else wrong.", "It is still not right. ###STOP###"
        )

    def sum_costs(self, role: str) -> float:
        return round(
            sum(message["cost"] for message in self.messages if message["role"] == role), 8
        )

    def _fix_fault(self, fault: Fault) -> None:
        is_user_action = fault.side == "user" and not self.is_solo
        if is_user_action:
            self._append_message(
                "assistant", f"Please {fault.instruction} and tell me what you see."
            )
        caller = "user" if is_user_action else "assistant"
        self._call_tool(
            caller, fault.tool, self.task.build_arguments(fault.side), fault.tool_result
        )
        if is_user_action:
            self._append_message("user", f"Done. {fault.tool_result}")

    def _end_conversation(self, agent_text: str, user_text: str) -> str:
        if self.is_solo:
            self._append_message("assistant", "###STOP###")
            return "agent_stop"
        self._append_message("assistant", self._translate_text(agent_text))
        self._append_message("user", self._translate_text(user_text))
        return "user_stop"

    def _translate_text(self, text: str) -> str:
        return _SPANISH.get(text, text) if self.language == "es" else text

    def _call_tool(self, role: str, tool: str, arguments: dict[str, str], result: str) -> None:
        call_id = f"call_{len(self.messages)}"
        call = {"id": call_id, "name": tool, "arguments": arguments, "requestor": role}
        self._append_message(role, None, tool_calls=[call])
        self.called_tools.add(tool)
        self.messages.append(
            {
                "role": "tool",
                "id": call_id,
                "content": result,
                "requestor": role,
                "error": result.startswith("Error"),
            }
        )

    def _append_message(self, role: str, text: str | None, **fields: Any) -> None:
        prompt_tokens = 900 + 45 * len(self.messages)
        completion_tokens = self.random.randint(15, 60)
        price = self.agent_price if role == "assistant" else _USER_PRICE
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens}
        cost = round(price * (prompt_tokens + 4 * completion_tokens), 8)
        self.messages.append(
            {"role": role, "content": text, **fields, "cost": cost, "usage": usage}
        )
