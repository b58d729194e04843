"""The input of every rule: the messages and calls of conversations with a simulated user."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from taulens.core.queries import read_query
from taulens.detection.rules.gold import build_gold_tools
from taulens.detection.rules.language import detect_language
from taulens.detection.simulations import HAS_SIMULATED_USER
from taulens.grading.outcomes import TRUNCATION_MARKER
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY


@dataclass(frozen=True)
class ConversationTables:
    """Frames that join on the index `conversation`. Messages and calls are sorted by turn."""

    conversations: pl.DataFrame
    """With `scenario` (null if the task is unknown), `language` and `is_truncated`."""
    user_messages: pl.DataFrame
    """With `text` and `has_tool_calls`."""
    agent_messages: pl.DataFrame
    """Only those that were delivered to the user."""
    user_calls: pl.DataFrame
    agent_calls: pl.DataFrame
    gold_tools: pl.DataFrame
    """With `name`, `writes` (null if unknown) and `is_pending`."""

    @classmethod
    def from_study(cls, study: Study) -> Self:
        conversations = _select_conversations(study)
        parameters = {"runs": conversations["run"].unique().to_list()}
        user_messages, agent_messages = _split_by_side(
            study.sql(read_query(__name__, "messages"), parameters), conversations
        )
        user_calls, agent_calls = _split_by_side(
            study.attach_tool_types(study.sql(read_query(__name__, "calls"), parameters)),
            conversations,
        )
        truncated = pl.concat(
            frame.filter(pl.col(column).str.contains(TRUNCATION_MARKER, literal=True))[
                "conversation"
            ]
            for frame, column in ((agent_messages, "text"), (user_calls, "result"))
        )
        languages = (
            user_messages.group_by("conversation")
            .agg(pl.col("text").head(3).str.join(" "))
            .select("conversation", language=detect_language(pl.col("text")))
        )
        # The inner join drops the conversations in which the user wrote no text.
        conversations = conversations.join(
            languages, on="conversation", maintain_order="left"
        ).with_columns(is_truncated=pl.col("conversation").is_in(truncated.implode()))
        gold_tools = build_gold_tools(study, conversations, pl.concat([user_calls, agent_calls]))
        return cls(
            conversations, user_messages, agent_messages, user_calls, agent_calls, gold_tools
        )

    def filter(self, condition: pl.Expr) -> Self:
        """Keep the conversations that meet `condition`, with their messages and calls."""
        conversations = self.conversations.filter(condition)
        is_selected = pl.col("conversation").is_in(conversations["conversation"].implode())
        return replace(
            self,
            conversations=conversations,
            user_messages=self.user_messages.filter(is_selected),
            agent_messages=self.agent_messages.filter(is_selected),
            user_calls=self.user_calls.filter(is_selected),
            agent_calls=self.agent_calls.filter(is_selected),
        )

    def attach_columns(self, rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
        """Add `columns` of `conversations` to `rows`."""
        values = self.conversations.select("conversation", *columns)
        return rows.join(values, on="conversation", maintain_order="left")

    def attach_agent_text(self, user_messages: pl.DataFrame) -> pl.DataFrame:
        """Add `agent_text`, the agent's last message before each of `user_messages`."""
        agent_texts = self.agent_messages.select("conversation", "turn", agent_text="text")
        return user_messages.join_asof(
            agent_texts, on="turn", by="conversation", check_sortedness=False
        ).with_columns(pl.col("agent_text").fill_null(""))


def _select_conversations(study: Study) -> pl.DataFrame:
    # Voice runs are excluded, as the rules were written for text and measured on it.
    runs = study.runs.filter(HAS_SIMULATED_USER, pl.col("voice").is_null())
    scenario = pl.col("instructions").replace("", None) + "\n" + pl.col("persona").fill_null("")
    return (
        runs.select("run", "domain", "policy")
        .join(
            study.simulations.filter(pl.col("n_messages") > 0, ~pl.col("infra_error")),
            on="run",
            maintain_order="left_right",
        )
        .join(
            study.tasks.select("run", "task_id", scenario=scenario, gold_actions="criteria"),
            on=["run", "task_id"],
            how="left",
            maintain_order="left",
        )
        # A scripted quirk is part of the user's instructions, so acting on it is no error.
        .with_columns(pl.col("scenario") + pl.col("complication").fill_null(""))
        .select(
            *SIMULATION_KEY,
            "task_id",
            "domain",
            "policy",
            "scenario",
            "gold_actions",
            "passed",
            "ending",
        )
        .with_row_index("conversation")
    )


def _split_by_side(
    rows: pl.DataFrame, conversations: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the user's `rows` and the agent's, each with its `conversation`."""
    rows = (
        rows.join(conversations.select("conversation", *SIMULATION_KEY), on=SIMULATION_KEY)
        .drop(*SIMULATION_KEY, "domain", strict=False)
        .sort("conversation", "turn", maintain_order=True)
    )
    return rows.filter("by_user"), rows.filter(~pl.col("by_user"))
