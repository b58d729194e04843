-- One row per tool call in $runs. Only the user's calls keep their result, as it receives no other.
select
    run, simulation_id, turn, side = 'user' as by_user, name, arguments,
    case when side = 'user' then result end as result,
    coalesce(error, starts_with(result, 'Error'), false) as failed
from tool_calls
where list_contains($runs, run)
