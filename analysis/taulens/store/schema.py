"""The declaration of every input table and column.

A `...Row` struct has the fields that depend on one file only, and is cached. A `...Keys` struct has
the fields that the study adds after reading all files. A field without a `Doc` annotation is
internal.
"""

from dataclasses import dataclass
from typing import Annotated as Doc

from msgspec import Struct

Position = int
"""A simulation's index in its file, which is unique even if ids are not."""

RunLabel = Doc[str, "Label of the run, unique in the study."]
SimulationId = Doc[str, "Id of the simulation, unique in its run."]
TaskId = Doc[str, "Id of the task, unique in its run."]
Turn = Doc[int, "Index of the message in its conversation, from 0, including tool results."]
Arguments = Doc[str | None, "Arguments, as JSON."]


class RunKeys(Struct):
    run: RunLabel
    path: Doc[str, "Path of the results file."]
    sha256: Doc[
        str,
        "Hash of the file, or of a directory's file names and hashes. A column map adds a suffix, "
        "and further runs in the same file add -1, -2.",
    ]
    agent_label: Doc[str, "Short name of the agent's model."]
    agent_variant: Doc[str, "agent_label, with the factors that vary among the agent's runs."]
    agent_order: Doc[int, "Index of the agent_variant, from 0, which determines its color."]
    n_recorded: Doc[int, "Number of simulations in the run, excluding duplicates."]
    partial: Doc[bool, "Whether any planned simulation is missing."]
    subset: Doc[bool, "Whether its tasks are a proper subset of a known task set."]
    task_split: Doc[str | None, "train or test, if that subset is exactly upstream's split."]
    outcome_selection: Doc[
        str | None, "rerun if it repeats tasks that had failed; merged if it includes such a rerun."
    ]
    notes: Doc[str, "Exclusions and caveats of the run, one note per line."]


class RunRow(Struct, kw_only=True):
    agent: Doc[str | None, "The agent's model, or `unnamed` if it is not recorded."]
    user: Doc[str | None, "The user simulator's model. Null in solo modes, which have no user."]
    domain: Doc[str | None, "Name of the domain, or `unknown` if it is not recorded."]
    mode: Doc[str, "default, solo, oracle-plan or oracle-plan-solo."]
    agent_implementation: Doc[str | None, "The agent's class, such as llm_agent."]
    user_implementation: Doc[str | None, "The user's class, such as user_simulator."]
    agent_args: Doc[str, "The agent's llm_args as JSON, without credentials."]
    reasoning_effort: Doc[str | None, "The agent's reasoning effort, if its arguments set one."]
    user_args: Doc[str | None, "The user simulator's llm_args as JSON, without credentials."]
    user_persona: Doc[str | None, "The user simulator's persona_config as JSON."]
    secret_places: Doc[list[str], "Configuration paths at which a probable credential was found."]
    voice: Doc[str | None, "Audio settings as JSON. Null in text runs."]
    retrieval: Doc[str | None, "Retrieval settings as JSON (banking_knowledge)."]
    conditions: Doc[str | None, "A table's condition columns, or a harness's arguments, as JSON."]
    major_version: Doc[int | None, "tau2's major version: 2, or 1 if earlier. Null if unknown."]
    benchmark_version: Doc[str | None, "The 2.0 benchmark that it is a cell of, such as text-v1."]
    language: Doc[str | None, "The conversations' language, which tau2 records from 2.0."]
    scorer: Doc[str | None, "How communicate checks were graded: substring, or semantic (judged)."]
    judge: Doc[str | None, "The recorded judge's settings as JSON, without credentials."]
    num_trials: Doc[int | None, "Number of trials planned per task."]
    n_planned: Doc[int | None, "Tasks times trials. Null unless the file records both."]
    n_index_mismatches: Doc[int, "Simulations that are indexed but absent, or vice versa."]
    max_steps: Doc[int | None, "Maximum number of steps per conversation."]
    max_errors: Doc[int | None, "Maximum number of failed tool calls per conversation."]
    seed: Doc[int | None, "The run's seed."]
    git_commit: Doc[str | None, "Git HEAD of the run's working directory."]
    timestamp: Doc[str | None, "When the run was saved, in its local time."]
    policy: Doc[str | None, "The domain's policy. tau2 stores the non-solo text in every mode."]
    simulation_policies: Doc[list[str], "The distinct policies recorded in its simulations."]
    user_guidelines: Doc[str | None, "The user simulator's general instructions."]
    task_ids_valid: Doc[
        bool, "False if simulations lack task ids, or the stored checks contradict them."
    ]
    unread: list[str]
    """The fields that lenient decoding dropped."""
    reader_notes: list[str]
    member: str | None
    """Its path inside an archive."""
    stated_name: str | None
    """The value of a table's `run` column, or the title of its worksheet."""
    uses_column_map: bool | None
    n_benchmark_tasks: Doc[int | None, "Number of tasks in the whole cell of that benchmark."]
    condition_fingerprint: str | None
    """Upstream's hash of the settings, which all cells of one matrix share."""
    is_package_cell: bool
    synthetic: Doc[bool, "Whether the run was generated rather than measured."]


class TaskKeys(Struct):
    run: RunLabel


class TaskRow(Struct, kw_only=True, gc=False):
    task_id: TaskId
    canonical_task_id: Doc[str, "The id that all translations of the task share. Else task_id."]
    purpose: Doc[str | None, "What the task is designed to test."]
    persona: Doc[str | None, "The persona in the simulated user's prompt."]
    instructions: Doc[str | None, "The simulated user's scenario: text, or JSON if structured."]
    ticket: Doc[str | None, "The problem statement given to a solo agent."]
    reward_basis: Doc[list[str] | None, "Components that gate the reward. Null without criteria."]
    n_agent_actions: Doc[int, "Number of the agent's gold actions, including reads."]
    n_user_actions: Doc[int, "Number of the user's gold actions, including reads."]
    criteria: Doc[str | None, "The evaluation criteria as JSON, with defaults applied."]
    communicate_judged: Doc[bool, "Whether a judge grades its required strings, as in tau2 2.0."]
    opening: Doc[list[str], "Scripted agent messages before its first turn, such as the greeting."]
    setup_functions: Doc[
        list[str], "The functions that set up its initial state, also with each Boolean argument."
    ]
    grading_hash: Doc[str, "Fingerprint of the criteria, initial state and user tools."]
    wording_hash: Doc[str, "Fingerprint of the persona, instructions and ticket."]


class GoldActionKeys(TaskKeys):
    task_id: TaskId


class GoldActionRow(Struct, kw_only=True, gc=False):
    step: Doc[int, "Index among the task's gold actions, from 0."]
    action_id: Doc[str | None, "Id of the action."]
    side: Doc[str, "The side that should act under dual control: agent or user."]
    name: Doc[str, "Name of the tool."]
    arguments: Arguments
    compare_args: Doc[
        list[str] | None, "Arguments that must match. If null, all those in the call."
    ]
    tool_type: Doc[str | None, "read, write, think or generic, if the run's checks record it."] = (
        None
    )


class CheckedToolRow(Struct, gc=False):
    name: str
    tool_type: str


class SimulationRow(Struct, kw_only=True, gc=False):
    position: Position
    simulation_id: SimulationId
    task_id: Doc[str | None, "Id of the task. Null throughout a run whose task ids are invalid."]
    stated_task_id: Doc[str | None, "The task id recorded in the file, even if invalid."]
    trial: Doc[int | None, "Index of the trial, from 0."]
    seed: Doc[int | None, "Seed of the trial."]
    reward: Doc[float | None, "The stored reward. Null if ungraded."]
    passed: Doc[
        bool | None, "Whether the reward is 1. False for an infrastructure error, null if ungraded."
    ]
    reward_breakdown: Doc[str | None, "The reward of each gating component, as JSON."]
    ending: Doc[str | None, "The termination reason, such as user_stop or max_steps."]
    infra_error: Doc[bool, "Whether an exception ended the simulation."]
    error_type: Doc[str | None, "Class of that exception."]
    out_of_scope: Doc[bool | None, "Whether the user's last message has ###OUT-OF-SCOPE###."]
    n_assertion_verdicts: int | None
    """The number of stored NL assertion verdicts. None if the file omits the checks."""
    n_communicate_verdicts: int | None
    judged: Doc[bool, "Whether a judge gave a verdict on it. tau2 records no cost for that."]
    complication: Doc[str | None, "The caller's scripted quirk in intake, as JSON. It is intended."]
    graded_as_task: Doc[bool | None, "Whether stored action checks are those of the stated task."]
    checked_actions: str | None
    """A fingerprint of those checks' gold actions, for comparison with a task supplied later."""
    reviewed: Doc[bool, "Whether the file contains a review of it, valid or not."]
    hallucination_retries: Doc[int | None, "Earlier attempts discarded for user hallucinations."]
    policy_index: Doc[int | None, "Index of its policy in the run's simulation_policies."]
    agrees_with_index: Doc[bool | None, "Whether the run's index has the same task and outcome."]
    start_time: Doc[str | None, "When it started, in the run's local time."]
    end_time: Doc[str | None, "When it ended."]
    duration: Doc[float | None, "Wall-clock duration in seconds."]
    agent_cost: Doc[float | None, "US dollars for the agent's calls. Null if unpriced."]
    user_cost: Doc[float | None, "US dollars for the simulator's calls. Null if unpriced or solo."]
    n_messages: Doc[
        int | None, "Number of messages, including tool results. Null if none is stored."
    ]
    n_turns: Doc[int | None, "Number of agent and user messages, with text or tool calls."]
    n_agent_calls: Doc[int | None, "Number of tool calls by the agent."]
    n_user_calls: Doc[int | None, "Number of tool calls by the user."]
    agent_prompt_tokens: Doc[int | None, "Summed over the agent's calls. Null if not reported."]
    agent_completion_tokens: Doc[int | None, "Summed over the agent's calls."]
    user_prompt_tokens: Doc[int | None, "Summed over the simulator's calls."]
    user_completion_tokens: Doc[int | None, "Summed over the simulator's calls."]
    metrics: Doc[str | None, "The cells of a reward table's further numeric columns, as JSON."]


class ConversationKeys(Struct):
    run: RunLabel
    simulation_id: SimulationId
    task_id: Doc[str | None, "As in simulations."]


class MessageRow(Struct, gc=False):
    position: Position
    turn: Turn
    role: Doc[str, "assistant, user, tool or system."]
    content: Doc[str | None, "The text. Null if the message only calls tools."]
    n_tool_calls: Doc[int, "Number of tool calls in the message."]
    cost: Doc[float | None, "US dollars for the model call. Null if there was none, or unpriced."]
    prompt_tokens: Doc[int | None, "Input tokens of the model call."]
    completion_tokens: Doc[int | None, "Output tokens of the model call."]
    timestamp: Doc[str | None, "When it was sent, in the run's local time."]


class ToolCallRow(Struct, gc=False):
    position: Position
    turn: Turn
    call: Doc[int, "Index of the call in its message, from 0."]
    side: Doc[str, "The calling side: agent or user. Always agent in solo modes."]
    call_id: Doc[str | None, "The provider's id for the call."]
    name: Doc[str, "Name of the tool."]
    arguments: Arguments
    result_turn: Doc[int | None, "Turn of the result. Null if the call has no result."] = None
    result: Doc[str | None, "The tool's output."] = None
    error: Doc[bool | None, "Whether the tool failed. Null if not recorded."] = None


class CheckRow(Struct, gc=False):
    position: Position
    component: Doc[str, "DB, ACTION, ENV_ASSERTION, COMMUNICATE or NL_ASSERTION."]
    step: Doc[int, "Index among the component's checks, from 0."]
    gating: Doc[bool | None, "Whether the component counts toward the reward."]
    met: Doc[bool | None, "The stored verdict."]
    name: Doc[str | None, "The tool, assertion function, required string or judged claim."] = None
    arguments: Arguments = None
    tool_type: Doc[str | None, "read, write, think or generic (actions, from tau2 1.0)."] = None
    justification: Doc[str | None, "The grader's explanation of the verdict."] = None
    compare_args: Doc[list[str] | None, "As in gold_actions, for the action as graded."] = None


class ReviewErrorRow(Struct, kw_only=True, gc=False):
    source: str | None
    severity: str | None
    tags: list[str]
    turn: int | None
    reasoning: str | None


class ReviewRow(Struct, kw_only=True, gc=False):
    position: Position
    scope: Doc[str, "full (both sides) or user (the simulator alone)."]
    valid: Doc[bool, "False if the review failed or its response contains no verdict."]
    recovered: Doc[
        bool, "Whether the verdict was recovered from a response that tau2 failed to parse."
    ]
    agent_error: Doc[
        bool | None, "Whether the agent made an error. Null if invalid or out of scope."
    ]
    user_error: Doc[bool | None, "Whether the simulator made an error. Null if invalid."]
    critical_user_error: Doc[bool | None, "Whether it made a critical error. Null if invalid."]
    summary: Doc[str | None, "The reviewing model's summary."]
    errors: Doc[list[ReviewErrorRow], "Each error's source, severity, tags, turn and reasoning."]


@dataclass(frozen=True)
class Table:
    name: str
    grain: str
    """What one row represents."""
    keys: type[Struct]
    row: type[Struct]


RUNS = Table("runs", "run", RunKeys, RunRow)
TASKS = Table("tasks", "task embedded in a run", TaskKeys, TaskRow)
GOLD_ACTIONS = Table(
    "gold_actions", "gold action of a task of a run", GoldActionKeys, GoldActionRow
)
CHECKED_TOOLS = Table(
    "checked_tools", "tool whose type a run's checks record", TaskKeys, CheckedToolRow
)
SIMULATIONS = Table("simulations", "trial of a task", TaskKeys, SimulationRow)
MESSAGES = Table("messages", "message or tool result", ConversationKeys, MessageRow)
TOOL_CALLS = Table("tool_calls", "tool call, with its result", ConversationKeys, ToolCallRow)
CHECKS = Table("checks", "verdict stored by the grader", ConversationKeys, CheckRow)
REVIEWS = Table("reviews", "review of a simulation", ConversationKeys, ReviewRow)

SCORE_TABLES = (RUNS, TASKS, GOLD_ACTIONS, SIMULATIONS)
CACHED_SCORE_TABLES = (RUNS, TASKS, CHECKED_TOOLS, SIMULATIONS)
"""Gold actions are not cached, as they are derived from the tasks' criteria."""
CONVERSATION_TABLES = (MESSAGES, TOOL_CALLS, CHECKS, REVIEWS)
TABLES = (*SCORE_TABLES, *CONVERSATION_TABLES)
