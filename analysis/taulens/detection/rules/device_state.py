"""The state of the user's phone, as its own tool results showed it at each turn."""

from typing import NamedTuple

import polars as pl

from taulens.detection.rules.conversations import ConversationTables


class Setting(NamedTuple):
    subject: str
    """Matches its name in a message."""
    tool: str
    on_result: str
    off_result: str
    """These two match a tool result that shows the state."""
    is_on_when_fixed: bool


SETTINGS = {
    "airplane mode": Setting(
        "airplane mode",
        "toggle_airplane_mode",
        "Airplane Mode(?:: | is now )ON|✈️ Airplane Mode",
        "Airplane Mode(?:: | is now )OFF|Status Bar: (?:📶|📵)",
        is_on_when_fixed=False,
    ),
    "mobile data": Setting(
        "(?:mobile|cellular) data",
        "toggle_data",
        "Mobile Data (?:Enabled: Yes|is now ON)|📱 Data Enabled",
        # Without a network, the status bar shows "Data Disabled" whatever the switch is.
        r"Mobile Data (?:Enabled: No|is now OFF)|📶[^|]*\| [2-5]G \| 📵 Data Disabled",
        is_on_when_fixed=True,
    ),
    "data roaming": Setting(
        "data roaming",
        "toggle_roaming",
        "Data Roaming (?:Enabled: Yes|is now ON)",
        "Data Roaming (?:Enabled: No|is now OFF)",
        is_on_when_fixed=True,
    ),
    "Wi-Fi calling": Setting(
        "wi.?fi calling",
        "toggle_wifi_calling",
        "Wi-Fi Calling is (?:now|currently turned) ON",
        "Wi-Fi Calling is (?:now|currently turned) OFF",
        is_on_when_fixed=False,
    ),
    "data saver": Setting(
        "data saver(?: mode)?",
        "toggle_data_saver_mode",
        "Data Saver [Mm]ode is (?:now )?ON|🔽 Data Saver",
        "Data Saver [Mm]ode is (?:now )?OFF",
        is_on_when_fixed=False,
    ),
    **{
        f"the {name} permission": Setting(
            name.lower(),
            "grant_app_permission",
            f"(?i)'{name}' granted to app 'messaging'|'messaging' has permission for:.*{name}"
            f"|(?s)App: messaging.* - {name}",
            "App 'messaging' (?:currently )?has|App: messaging",
            is_on_when_fixed=True,
        )
        for name in ("SMS", "storage")
    },
}


def attach_state(
    rows: pl.DataFrame, tables: ConversationTables, on_result: str, off_result: str
) -> pl.DataFrame:
    """Add `is_on` from the last result before each row's `turn` that shows it, or else null."""
    result = pl.col("result")
    observations = (
        tables.user_calls.filter(pl.col("conversation").is_in(rows["conversation"].implode()))
        .select(
            "conversation",
            "turn",
            is_on=pl.when(result.str.contains(on_result))
            .then(True)
            .when(result.str.contains(off_result))
            .then(False),
        )
        .drop_nulls()
    )
    return rows.join_asof(observations, on="turn", by="conversation", check_sortedness=False)
