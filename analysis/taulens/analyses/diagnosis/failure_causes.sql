-- One row per failed simulation: its termination reason, and the gating components that failed.
with failed_checks as (
    select run, simulation_id, string_agg(distinct component, ' + ' order by component) as component
    from checks
    where gating and not met
    group by run, simulation_id
),
transfers as (
    select distinct run, simulation_id
    from tool_calls
    where regexp_matches(name, $transfer_tool) and error is not true
),
stop_tokens as (
    select
        run,
        simulation_id,
        bool_or(contains(content, '###TRANSFER###')) as transfer,
        bool_or(contains(content, '###OUT-OF-SCOPE###')) as out_of_scope
    from messages
    where role = 'user' and contains(content, '###')
    group by run, simulation_id
)
select
    run,
    infra_error,
    case
        when ending is null then 'unknown'
        when not list_contains($normal_endings, ending) then ending
        when stop_tokens.transfer or transfers.run is not null then 'transfer'
        when stop_tokens.out_of_scope then 'out_of_scope'
        else ending
    end as ending,
    coalesce(
        component,
        case when not list_contains($normal_endings, simulations.ending) then 'not checked' end,
        'not recorded'
    ) as component
from simulations
left join failed_checks using (run, simulation_id)
left join transfers using (run, simulation_id)
left join stop_tokens using (run, simulation_id)
where not passed
