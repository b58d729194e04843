"""Merge a voice simulation's ticks into turns."""

from collections.abc import Sequence

from taulens.readers.records import Chunk, Message, Tick, Usage


class _Speaker:
    def __init__(self, role: str, messages: list[Message]) -> None:
        self.role, self.messages = role, messages
        self.turn: Message | None = None
        self.is_speaking = False
        self.utterance_ids: set[str] = set()

    def add_chunk(self, chunk: Chunk | None, timestamp: str | None) -> None:
        """Continue the turn through overlaps, and through pauses with no other message."""
        was_speaking = self.is_speaking
        self.is_speaking = bool(chunk and (chunk.content or chunk.contains_speech))
        if not chunk:
            return
        if self.is_speaking:
            if not self.turn or not (was_speaking or self.messages[-1] is self.turn):
                self.turn = Message(self.role, timestamp=timestamp)
                self.messages.append(self.turn)
            if chunk.content:
                ids = set(map(str, chunk.utterance_ids or ()))
                is_new_utterance = ids and self.utterance_ids.isdisjoint(ids)
                separator = " " if self.turn.content and is_new_utterance else ""
                self.turn.content = f"{self.turn.content or ''}{separator}{chunk.content}"
                self.utterance_ids = ids
        if self.turn and chunk.cost:
            self.turn.cost = (self.turn.cost or 0) + chunk.cost
        if self.turn and chunk.usage:
            previous = self.turn.usage or Usage()
            self.turn.usage = Usage(
                (previous.prompt_tokens or 0) + (chunk.usage.prompt_tokens or 0),
                (previous.completion_tokens or 0) + (chunk.usage.completion_tokens or 0),
            )


def merge_ticks(ticks: Sequence[Tick]) -> list[Message]:
    """Return the turns of `ticks`. Within a tick the user is first, as in tau2's replay."""
    messages: list[Message] = []
    user, agent = _Speaker("user", messages), _Speaker("assistant", messages)
    for tick in ticks:
        for speaker, chunk, calls, results in (
            (user, tick.user_chunk, tick.user_tool_calls, tick.user_tool_results),
            (agent, tick.agent_chunk, tick.agent_tool_calls, tick.agent_tool_results),
        ):
            speaker.add_chunk(chunk, tick.timestamp)
            if tool_calls := calls or (chunk.tool_calls if chunk else None):
                messages.append(
                    Message(speaker.role, tool_calls=tool_calls, timestamp=tick.timestamp)
                )
            if results:
                messages += results
    return messages
