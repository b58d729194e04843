-- The calls of the selected simulations, with only as much of each result as a diagnosis needs.
with selected as (
    select unnest($runs) as run, unnest($simulation_ids) as simulation_id,
        unnest($charge_keys) as charge_key, unnest($compares_records) as compares_records
)
select
    run,
    simulation_id,
    name,
    arguments,
    side,
    turn,
    result_turn is not null and error is not true as has_result,
    coalesce(left(result, 400), '') as result_start,
    case when compares_records and starts_with(result, '{') then hash(result) end as record_hash,
    coalesce(len(string_split(result, charge_key)) - 1, 0) * (charge_key <> '')::int as charge_count
from tool_calls
join selected using (run, simulation_id)
order by run, simulation_id, turn, call
