-- One row per stored conversation, copies included, with a hash of its messages and tool calls.
-- Ids and times are excluded, so equal hashes mean the same conversation, not the same record.
-- `provenance` hashes what two separate trials cannot share: the messages' times or, without any,
-- the random tool call ids that a provider assigned.
with parts as (
    select sha256, position, hash(turn, role, content) as part,
        contains(content, $trimmed) as trimmed,
        case when timestamp is not null then hash(turn, timestamp) end as time_part,
        null as id_part
    from _messages
    union all
    select sha256, position, hash(turn, call, name, arguments), false, null,
        case when regexp_matches(call_id, '[A-Za-z0-9]{16}|[0-9a-f]{8}-[0-9a-f]{4}-') then hash(call_id) end
    from _tool_calls
)
select
    sha256, position,
    sum(part::hugeint)::text as conversation,
    coalesce(sum(time_part::hugeint), sum(id_part::hugeint))::text as provenance,
    coalesce(bool_or(trimmed), false) as trimmed
from parts
group by sha256, position
