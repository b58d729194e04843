"""The inputs of one audit, each read once for all checks."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self, cast

from taulens.analyses.audit.run_files import RunFiles, load_run_files
from taulens.study.domain_snapshot import DirectorySnapshot
from taulens.study.study import Study
from taulens.study.submissions import Submission


class AuditInputs:
    def __init__(self, study: Study) -> None:
        self.study = study
        self._computed: dict[object, Any] = {}

    @cached_property
    def runs(self) -> RunFiles:
        return load_run_files(self.study)

    @cached_property
    def domains(self) -> list[DirectorySnapshot]:
        snapshots = list(map(DirectorySnapshot.from_directory, self.study.artifacts.domains))
        for snapshot in snapshots:
            # No check uses the splits, but an invalid split file must fail the audit.
            snapshot.directory.read_splits(snapshot.parsed_tasks)
        return snapshots

    @cached_property
    def submissions(self) -> list[Submission]:
        return [entry.submission.get() for entry in self.study.artifacts.submissions]

    def compute_once[T](self, function: Callable[[Self], T]) -> T:
        """Return `function(self)`, cached for the checks that share it."""
        if function not in self._computed:
            self._computed[function] = function(self)
        return cast(T, self._computed[function])
