-- One row per gold action that the grader checked, in simulations whose task is not stored.
select run, simulation_id, name
from checks
anti join tasks using (run, task_id)
where component = 'ACTION'
