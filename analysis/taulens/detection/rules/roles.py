"""The rules role_flip and leaked_prompt: the user writes text that is outside its role."""

import polars as pl

from taulens.detection.rules.conversations import ConversationTables
from taulens.detection.rules.flags import Flag, format_quote
from taulens.detection.rules.language import build_pattern

_MIN_ECHO_LENGTH = 60
_COLON = "[:\uff1a]"
_QUOTATION = '"[^"\n]*"|“[^”\n]*”'

_AGENT_PHRASES = build_pattern(
    rf"(?m:^)[*\[ ]*(?:agent|assistant|agente|asistente|客服|助手)[*\] ]*{_COLON}",
    r"\bhow (?:can|may) i (?:help|assist) you (?:today|with your)\b",
    r"\bhow (?:can|may) i (?:help|assist)(?: you)?\?",
    r"\banything else i can (?:help|assist) you with\b",
    r"\bthank you for (?:contacting|calling|reaching out to) (?:us|our)\b",
    r"\bi(?:'d| would|'ll| will) be (?:happy|glad) to (?:help|assist) you with (?:that|your)\b",
    r"\b(?:provide|give|tell) (?:me )?(?:with )?your (?:user|order|reservation|customer) "
    "(?:id|number)",
    r"\bi(?:'ve| have) (?:now |successfully )?(?:cancell?ed|processed|updated|booked) your\b",
    r"\bwould you like (?:[a-z-]+ ){0,2}(?:help|assistance) with\b",
    r"\byou are being transferred\b",
    r"\ben qué (?:más )?(?:le |te )?puedo ayudar",
    r"\balgo más en (?:lo )?que (?:le |te )?pueda ayudar",
    "(?:有什么|还有什么)(?:可以|能)(?:帮|为)您|请提供您的|已为您(?:办理|取消|提交)",
)

_LEAK_PHRASES = build_pattern(
    r"</?(?:think|thinking|thought|reasoning|scenario|instructions|persona|tool_call)>",
    r"<\|[a-z_]+\|>|```tool_(?:code|call)",
    r"\b(?:my|the) (?:scenario|persona|system prompt) (?:says|states|instruct|tells|specif|does)",
    r"\bmy instructions (?:say|state|tell|specify|don't|do not)\b",
    r"\b(?:according to|per|based on|provided in|given in|specified in) (?:my|the) scenario\b",
    r"\bscenario instructions?\b|\buser simulator\b|\bsimulated (?:user|customer)\b",
    r"\bas an? (?:ai|language model)\b|\b(?:playing|play) the role of\b",
    r"(?m:^)\W*(?:known info|unknown info|task instructions|reason for call|thought|reasoning):",
    r"\bthe user (?:wants|is asking|should|needs to)\b|\bi (?:need to|should) respond\b",
    r"[*(\[](?:sighs?|pauses?|waits|laughs|chuckles|hangs up|after a (?:\w+ )?(?:pause|moment)|"
    r"a few \w+ later|suspira|pausa|stage direction)\b[^*)\]\n]{0,60}[*)\]]",
    r"\b(?:según|en) (?:mi|el) (?:escenario|guion) (?:dice|indica|no)\b|\bsegún mi escenario\b",
    r"\bmis instrucciones (?:dicen|indican|no)\b|\busuario simulado\b",
    "(?:根据|按照)(?:我的)?(?:场景|剧本|人设)|场景(?:设定|指令)|模拟用户|我的指令",
)
_CODE_IDENTIFIER = "`[a-z]+(?:_[a-z]+)+`"


def detect_role_flips(tables: ConversationTables) -> list[Flag]:
    text = pl.col("text")
    matches = (
        tables.user_messages.filter(text.str.contains(_AGENT_PHRASES))
        .with_columns(text.str.replace_all(_QUOTATION, ""))
        .pipe(_extract_matches, _AGENT_PHRASES)
    )
    echoes = tables.attach_agent_text(tables.user_messages).filter(
        text == pl.col("agent_text"), text.str.len_chars() >= _MIN_ECHO_LENGTH
    )
    return _flag_first_matches(
        pl.concat([matches, echoes.select(matches.columns)]), "Speaks as the agent"
    )


def detect_leaked_prompts(tables: ConversationTables) -> list[Flag]:
    matches = [
        _extract_matches(tables.user_messages, _LEAK_PHRASES),
        _extract_matches(tables.user_messages.filter("has_tool_calls"), _CODE_IDENTIFIER),
    ]
    return _flag_first_matches(pl.concat(matches), "Shows its instructions or reasoning")


def _extract_matches(messages: pl.DataFrame, pattern: str) -> pl.DataFrame:
    """Keep the `messages` that match `pattern`, from the match to the end of its line."""
    return messages.filter(pl.col("text").str.contains(pattern)).select(
        "conversation", "turn", pl.col("text").str.extract(f"(?:{pattern}).*", 0)
    )


def _flag_first_matches(matches: pl.DataFrame, description: str) -> list[Flag]:
    first_matches = matches.sort("conversation", "turn", "text").unique(
        "conversation", keep="first"
    )
    return [
        Flag(conversation, "minor", turn, f"{description}: {format_quote(text)}")
        for conversation, turn, text in first_matches.iter_rows()
    ]
