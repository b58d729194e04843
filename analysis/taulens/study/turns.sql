-- One row per message, in order, with its tool calls or, for a result, whether the call failed.
with message_calls as (
    select run, simulation_id, turn, list(name || ' ' || coalesce(arguments, '') order by call) as calls
    from tool_calls
    group by all
),
call_results as (
    select run, simulation_id, result_turn as turn, side, error from tool_calls
)
select
    run, simulation_id, turn,
    case role when 'assistant' then 'agent' else role end as speaker,
    coalesce(side, speaker) as side,
    content as text,
    coalesce(calls, []) as calls,
    coalesce(error, false) as failed
from messages
left join message_calls using (run, simulation_id, turn)
left join call_results using (run, simulation_id, turn)
order by run, simulation_id, turn
