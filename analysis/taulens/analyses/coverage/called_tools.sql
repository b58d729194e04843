-- One row per simulation and called tool, with whether any of those calls succeeded.
-- A tool called through a dispatcher, as in the banking domain, has its own row.
with dispatchers as (
    select unnest($dispatchers) as name, unnest($name_arguments) as argument
),
calls as (
    select run, simulation_id, name, error, false as dispatched from tool_calls
    union all
    select run, simulation_id, try(json_extract_string(arguments, argument)), error, true
    from tool_calls join dispatchers using (name)
)
select run, simulation_id, name, dispatched, bool_or(error is not true) as succeeded
from calls
where name is not null
group by all
