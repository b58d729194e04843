-- One row per failed simulation with an unmet gating check. `failure` lists those checks, and the
-- missed gold actions, which distinguish between failures of the database check.
with unmet as (
    select distinct
        run, simulation_id, gating,
        case
            when component = 'ACTION' then 'missed ' || name
            else component || coalesce(' ' || name, '')
        end as failure
    from checks
    where not met and (gating or component = 'ACTION')
)
select run, simulation_id, string_agg(failure, ', ' order by failure) as failure
from unmet join simulations using (run, simulation_id)
where not passed
group by run, simulation_id
having bool_or(gating)
