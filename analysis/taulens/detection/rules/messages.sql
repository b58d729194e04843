-- One row per text message of the user, or of the agent to the user, in $runs. tau2 delivers no
-- message that calls a tool, but those of the user are kept, as they are the simulator's output.
select
    run, simulation_id, turn, role = 'user' as by_user, content as text,
    n_tool_calls > 0 as has_tool_calls
from messages
where list_contains($runs, run)
    and content <> ''
    and (role = 'user' or role = 'assistant' and n_tool_calls = 0)
