"""Build a run's rows of the tables that scores are computed from."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import msgspec

from taulens.grading import outcomes
from taulens.grading.tasks import (
    GREETING,
    Description,
    Task,
    hash_actions,
    hash_grading,
    hash_task_text,
)
from taulens.readers.records import IndexEntry, LanguageContext, MessageOutline, Run, Simulation
from taulens.readers.secrets import Redactor
from taulens.store import schema
from taulens.store.encoding import as_text
from taulens.store.identity import assign_unique_ids
from taulens.store.run_row import build_run_row
from taulens.store.schema import CheckedToolRow, SimulationRow, Table, TaskRow
from taulens.store.simulation_row import (
    build_simulation_row,
    get_action_checks,
    is_voice_simulation,
)

Rows = dict[Table, Sequence[msgspec.Struct]]

_NO_CONTEXT = LanguageContext()


class ScoreRowBuilder:
    """Accumulates the rows of one run while its simulations are streamed."""

    def __init__(self, run: Run, redactor: Redactor, id_prefix: str, member: str | None) -> None:
        self._id_prefix = id_prefix
        self.tasks = {str(task.id): task for task in run.tasks}
        self._encoded_tasks = msgspec.json.encode(list(self.tasks.values()))
        redactor.register_tasks(self._encoded_tasks)
        self._header = build_run_row(run, redactor, member)
        self._language_contexts = run.info.language_tasks or {}
        self._index = {str(entry.id): entry for entry in run.index}
        self._simulations: list[SimulationRow] = []
        self._policy_indexes: dict[str, int] = {}
        self._tool_types: dict[str, str] = {}

    def add_simulation(
        self, position: int, simulation: Simulation[MessageOutline]
    ) -> SimulationRow:
        if simulation.id is None:
            simulation.id = f"{self._id_prefix}-{position}"
        task = self.tasks.get(str(simulation.task_id))
        row = build_simulation_row(position, simulation, task, self._header)
        if self._header.voice is None and is_voice_simulation(simulation):
            self._header.voice = "{}"
        if simulation.policy is not None:
            row.policy_index = self._policy_indexes.setdefault(
                simulation.policy, len(self._policy_indexes)
            )
        if entry := self._index.get(row.simulation_id):
            row.agrees_with_index = _matches_index_entry(entry, row)
        for check in get_action_checks(simulation):
            if check.tool_type:
                self._tool_types[check.action.name] = check.tool_type
        self._simulations.append(row)
        return row

    def build_rows(self, undecoded_fields: Iterable[str]) -> Rows:
        header, simulations = self._header, self._simulations
        header.simulation_policies, header.unread = (
            list(self._policy_indexes),
            sorted(undecoded_fields),
        )
        header.n_index_mismatches = len(
            self._index and self._index.keys() ^ {row.simulation_id for row in simulations}
        )
        assign_unique_ids(simulations)
        header.task_ids_valid = self._has_valid_task_ids()
        if not header.task_ids_valid:
            for row in simulations:
                row.task_id = None
        return {
            schema.RUNS: [header],
            schema.TASKS: list(
                map(self._apply_run_settings, _build_task_rows(self._encoded_tasks))
            ),
            schema.CHECKED_TOOLS: [CheckedToolRow(*pair) for pair in self._tool_types.items()],
            schema.SIMULATIONS: simulations,
        }

    def _apply_run_settings(self, row: TaskRow) -> TaskRow:
        context = self._language_contexts.get(row.task_id, _NO_CONTEXT)
        is_judged = self._header.scorer == "semantic"
        if context is _NO_CONTEXT and not is_judged:
            return row
        canonical_id = context.canonical_task_id
        return msgspec.structs.replace(
            row,
            canonical_task_id=row.task_id if canonical_id is None else str(canonical_id),
            communicate_judged=is_judged,
            opening=self.tasks[row.task_id].list_opening_messages(
                context.agent_greeting or GREETING
            ),
        )

    def _has_valid_task_ids(self) -> bool:
        """Validate the task ids against the gold actions that the simulations were graded on.

        A minority of mismatches that match no task, or a single task that matches another, more
        likely indicates an edited task. Those invalidate only their simulations.
        """
        verdicts = [row.graded_as_task for row in self._simulations]
        if verdicts.count(False) > verdicts.count(True) or any(
            row.task_id is None for row in self._simulations
        ):
            return False
        mismatches = [row for row in self._simulations if row.graded_as_task is False]
        if not mismatches:
            return True
        task_action_hashes = {hash_actions(task.gold_actions) for task in self.tasks.values()}
        return (
            len({row.task_id for row in mismatches if row.checked_actions in task_action_hashes})
            < 2
        )


def get_side(role: str) -> str:
    return "agent" if role == "assistant" else role


def _matches_index_entry(entry: IndexEntry, row: SimulationRow) -> bool:
    task_id = None if entry.task_id is None else str(entry.task_id)
    index_values = (
        task_id,
        entry.trial,
        entry.reward,
        outcomes.normalize_ending(entry.termination_reason),
    )
    row_values = (row.stated_task_id, row.trial, row.reward, row.ending)
    return all(
        expected in (None, actual)
        for expected, actual in zip(index_values, row_values, strict=True)
    )


@lru_cache(maxsize=4)
def _build_task_rows(encoded_tasks: bytes) -> list[TaskRow]:
    """Memoized, as consecutive runs usually have identical tasks."""
    return list(map(build_task_row, msgspec.json.decode(encoded_tasks, type=list[Task])))


def build_task_row(task: Task) -> TaskRow:
    criteria, description = task.evaluation_criteria, task.description
    user_action_count = sum(action.requestor == "user" for action in task.gold_actions)
    return TaskRow(
        task_id=str(task.id),
        canonical_task_id=str(task.id),
        purpose=description.purpose if isinstance(description, Description) else description,
        persona=task.user_scenario.persona,
        instructions=as_text(task.user_scenario.instructions),
        ticket=task.ticket,
        reward_basis=criteria.reward_basis if criteria else None,
        n_agent_actions=len(task.gold_actions) - user_action_count,
        n_user_actions=user_action_count,
        criteria=as_text(criteria),
        communicate_judged=False,
        opening=task.list_opening_messages(GREETING),
        setup_functions=task.setup_functions,
        grading_hash=hash_grading(task),
        wording_hash=hash_task_text(task),
    )
