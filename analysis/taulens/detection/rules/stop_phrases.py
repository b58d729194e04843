"""Patterns for a conversation's last exchange, in English, Spanish and Chinese."""

from taulens.detection.rules.language import build_pattern

_ENGLISH_ACTIONS = (
    "(?:cancel|book|process|issue|exchange|return|refund|update|change|modify|add|remove|apply|"
    "upgrade|downgrade|switch|submit|register|place|charge|send|resend|email|create|schedule|"
    "finalize|complete|transfer|escalate|enable|refuel|resume|make (?:the|that|those|these)|"
    "do (?:that|it|so))"
)
_SPANISH_ACTIONS = (
    "(?:cancel|reserv|proces|cambi|modifi|actuali|regist|agreg|añad|env[ií]|reali|tramit|devuel|"
    "reembols|agend|cre[ae]|hag[ao]|haz)"
)
_FULLWIDTH_COMMA = "\uff0c"

PROCEED_COMMAND = build_pattern(
    r"\b(?:please|yes|you can|you may|let's|like to|ready to|happy to)\W+(?:go ahead|proceed)\b",
    r"^\W*(?:go ahead|proceed)\b",
    rf"\b(?:yes|sure|okay|ok)\W+(?:please\W+|let's )?{_ENGLISH_ACTIONS}\b",
    r"\b(?:proced[ae]|procedamos|puedes? proceder)\b",
    r"(?:^\W*|(?:sí|si|favor)\W+)adelante\b",
    rf"\bs[ií]\W+por favor\W+{_SPANISH_ACTIONS}",
    "请继续|(?:请|麻烦)[你您]?(?:帮我|帮忙|为我|给我)?(?:尽快|直接|马上)?(?:办理|提交|执行|处理|操作)",
    "确认(?:办理|提交|取消|修改|预订|退|换)|(?:办理|提交|取消|操作)吧",
)
"""The user tells the agent to act, regardless of the agent's last message."""

REQUEST = build_pattern(
    rf"\b(?:please|(?:can|could|would) you)(?: also| just| please)? {_ENGLISH_ACTIONS}\b",
    rf"\bi(?:'d| would) like (?:you )?to {_ENGLISH_ACTIONS}\b",
    rf"\bpor favor\W+{_SPANISH_ACTIONS}",
    rf"\b(?:quiero|quisiera|necesito) (?:que )?{_SPANISH_ACTIONS}",
    "(?:请|麻烦|帮我)[^。]{0,6}(?:取消|修改|预订|退款|退货|换货|更改|申请|添加)",
)
"""The user requests an action, which counts only if the agent was waiting for input."""

QUESTION = build_pattern(
    r"\b(?:can|could) you (?:please |also |just )?(?:confirm|check|share|tell|explain)\b[^?]*\?",
    r"\b(?:puedes?|podr[ií]as?) (?:confirmar|revisar|decir|explicar)[^?]*\?",
    "(?:请问|能否|能不能)[^。]*[?\uff1f]",
)
"""The user asks a question."""

NON_WRITE_REQUEST = build_pattern(
    r"\b(?:(?:re)?send|email|transfer|escalate|env[ií]|transfi)", "发送|转接", QUESTION
)
"""A request that would not have changed the graded state."""

DEFERRAL = build_pattern(
    r"^\W*(?:if (?:any|some|there|you (?:need|find|hear))|when|once|should)\b",
    r"\b(?:not|never|later|before|until|future|keep|leave|wait|myself)\b|n't\b",
    r"\bi(?:'ll| will| can)\b",
    r"\b(?:no (?:quiero|deseo|voy|proced\w+)|cuando|luego|después|más tarde)\b",
    "不要|不用|不需要|先不|暂不|以后|如果",
)
"""A sentence whose action is refused, deferred, or to be performed by the user."""

AFFIRMATION = build_pattern(
    r"^\W*(?:yes|yeah|yep|sure|i confirm|confirmed|confirmo|claro)\b",
    r"^\W*sí",
    r"^\W*(?:是的|确认|确定|同意|好的|可以)",
)

REFUSAL = build_pattern(
    r"\b(?:no|not|never|keep|leave|later|wait|hold off|pass|stick|unfortunately|think)\b|n't\b",
    r"\b(?:that's|that is|that was|that'll be|that will be) (?:all|everything|it)\b|\ball set\b",
    r"\b(?:luego|después|más tarde|prefiero|es todo|mantener)\b",
    "不|没|算了|以后|再说|考虑",
)

CONFIRMATION_REQUEST = build_pattern(
    r"\b(?:do you|please|you please|once you|can you|could you|if you) confirm\b",
    r"\byes\W{0,3}(?:/|or)\W{0,3}no\b|\breply (?:with )?\W*yes\b",
    r"\b(?:shall|should|may|can) (?:i|we) (?:go ahead|proceed)\b",
    r"\b(?:like|want|wish)(?: me)? to (?:go ahead|proceed)\b",
    rf"\b(?:would you like|do you want) me to {_ENGLISH_ACTIONS}\b",
    r"\b(?:confirmas?|confirme|confirmar)\b[^.]*\?|\bfavor\W+confirm[ae]",
    r"\b(?:deseas?|quieres?) (?:que proceda|proceder|continuar)\b|\bsí ?/ ?no\b",
    f"是否确认|请[你您]?确认|是否继续|确认[^。{_FULLWIDTH_COMMA}]{{0,12}}吗",
)

AGENT_WAITING = build_pattern(
    CONFIRMATION_REQUEST,
    r"\b(?:please|(?:could|can) you) (?:provide|tell|share|specify|choose|select)\b",
    r"\b(?:which|what)\b[^.?]{0,40}\b(?:would you|do you) (?:like|prefer|want)\b",
    r"\b(?:let me know|tell me) (?:what|which|once|when|the result)",
    r"\b(?:i'll|i will) (?:now|proceed|process|go ahead)\b|\b(?:one|a) moment\b",
    r"\b(?:proporci[oó]n|ind[ií]qu|ind[ií]ca[rm]|procederé|un momento)",
    "请提供|请告诉|请选择|请稍[等候]",
)
"""The agent waits for an answer, or has promised to act."""

TRANSFER_TOOL = (
    "(?i)human|escal|hand_?(?:off|over)|deriv|transfer(?:ir)?_(?:to|an?|call)_?|^transfer$"
)
"""Broader than upstream's tool name, as a match can only suppress a flag."""

DEFAULT_TRANSFER_NOTICE = "YOU ARE BEING TRANSFERRED"

TRANSFER_ANNOUNCEMENT = build_pattern(
    r"\bi(?:'ll| will|'m going to| am going to) (?:now )?(?:transfer|connect|escalate)\b",
    r"\bi(?:'m| am) (?:now )?(?:transferring|connecting|escalating)\b",
    r"\blet me (?:transfer|connect)\b",
    r"\bi(?:'ve| have) (?:transferred|escalated)\b|\bwhile i (?:transfer|connect)\b",
    r"\b(?:te|le|lo|la) (?:transfiero|transferiré|derivo|derivaré|voy a (?:transferir|derivar))",
    "(?:正在|将|马上)为您转接",
)
"""The agent says that it is making the transfer, rather than offering one."""

OFFER = build_pattern(r"\b(?:if you|let me know|reply|once you|si (?:deseas?|quieres?))\b", "如果")

PRINTED_CALL = build_pattern(
    r'"(?:parameters|arguments|recipient_name|tool_calls?|tool_uses)"\s*:',
    r"functions\.\w+|transfer_to_human_agents",
)
"""The agent's message is, or contains, a tool call as text."""
