-- One row per stored verdict, copies included, with the inputs for recomputing a rule-based
-- one: the agent's texts for a required string, and the calls of a gold action's name.
with calls as (
    select sha256, position, name, list(distinct arguments) as calls
    from _tool_calls
    group by sha256, position, name
),
agent_messages as (
    select sha256, position, list(content) as texts
    from _messages
    semi join (from _checks where component = 'COMMUNICATE') using (sha256, position)
    where role = 'assistant' and content <> ''
    group by sha256, position
)
select
    c.sha256, c.position, component, gating, met as met_as_stored, c.name, c.arguments, compare_args,
    coalesce(starts_with(justification, '[llm_judge]'), false) as is_judged,
    case when component = 'ACTION' then
        case when calls is null then false when list_contains(calls, c.arguments) then true end
    end as met,
    case when component = 'ACTION' and not list_contains(calls, c.arguments) then calls end
        as other_calls,
    case when component = 'COMMUNICATE' then coalesce(texts, []) end as texts
from _checks as c
left join calls using (sha256, position, name)
left join agent_messages using (sha256, position)
order by c.sha256, c.position, component, step
