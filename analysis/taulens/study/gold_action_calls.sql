-- One row per gold action of each conversation that has messages, with the arguments of the calls
-- to its tool. The caller is ignored, as a solo agent makes the user's calls.
with calls as (
    select run, simulation_id, name, list(distinct arguments) as calls
    from tool_calls
    group by run, simulation_id, name
),
stored as (
    select run, simulation_id, step, met from checks where component = 'ACTION'
)
select
    s.run, s.simulation_id, s.task_id, g.step, g.name, g.side, g.arguments, g.compare_args,
    stored.met as met_as_stored,
    -- String equality decides most actions. For the rest, `met` is null until `other_calls` is parsed.
    case when calls.calls is null then false when list_contains(calls.calls, g.arguments) then true end
        as met,
    case when not list_contains(calls.calls, g.arguments) then calls.calls end as other_calls
from simulations as s
join gold_actions as g using (run, task_id)
left join calls on (calls.run, calls.simulation_id, calls.name) = (s.run, s.simulation_id, g.name)
left join stored on (stored.run, stored.simulation_id, stored.step) = (s.run, s.simulation_id, g.step)
where s.n_messages > 0 and not s.infra_error and s.graded_as_task is not false
order by s.run, s.task_id, s.simulation_id, g.step
