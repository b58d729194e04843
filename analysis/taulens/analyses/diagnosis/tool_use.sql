-- One row per run, calling side and, if $per_tool, tool.
-- A repeat is a call with the same tool, arguments and result as an earlier one of its conversation.
-- A loop is $loop_length or more consecutive repeats.
with calls as (
    select
        run, simulation_id, turn, call, side, name, error,
        row_number() over (
            partition by run, simulation_id, hash(name, arguments, result) order by turn, call
        ) > 1 as is_repeat
    from tool_calls
),
-- Each new call starts a streak, which continues through the repeats that follow it.
streaks as (
    select
        *,
        sum((not is_repeat)::int) over (partition by run, simulation_id order by turn, call) as streak
    from calls
),
classified_calls as (
    select
        *,
        is_repeat and count(*) over (partition by run, simulation_id, streak) > $loop_length as is_looping
    from streaks
)
select
    run,
    side,
    case when $per_tool then name end as tool,
    count(*) as n_calls,
    count(distinct name) as n_tools,
    count(error) as n_known,
    sum(error::int) as n_errors,
    avg(error::int) as error_rate,
    sum(is_looping::int) as n_looping_calls,
    count(distinct simulation_id) filter (is_looping) as n_looping_conversations
from classified_calls
group by run, side, tool
order by side, n_errors desc, n_looping_calls desc, n_calls desc, tool
