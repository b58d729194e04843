"""The kinds and severities of errors of the simulated user."""

import re

KIND_NAME = re.compile("[a-z][a-z0-9_]*")
"""The form of a kind that a user defines."""

KINDS = {
    "early_stop": "Ends while the agent is owed a turn, or signals a transfer that was not made.",
    "invented_identifier": "States a code, number, email, birth date or address it was not given.",
    "invented_fact": "Makes up some other fact that matters to the task.",
    "misreported_tool_result": "Reports a state or an action that its own calls do not support.",
    "unrequested_action": "Changes something with its own tools that the agent did not suggest.",
    "skipped_action": "Does not do what the agent asked for and the scenario allows.",
    "scenario_violation": "Breaks or drops a constraint of its scenario, or reveals too much.",
    "role_flip": "Writes the agent's part.",
    "leaked_prompt": "Writes out its instructions, persona or reasoning.",
    "loop": "Keeps repeating itself, or never ends.",
    "other": "Any other error.",
}
CLEAN = "none"
"""The kind of a label that reports no error."""

SEVERITIES = {
    "minor": "The outcome was not affected.",
    "critical_hindered": "It made the task impossible or much harder.",
    "critical_helped": "It made success unduly easy.",
}
UNDIRECTED_CRITICAL = "critical"
"""A severity without a direction. As in the paper, it counts as `critical_hindered`."""

RESPONSIBLE_PARTIES = ("agent", "user", "task")
"""Who can have caused a failure."""
