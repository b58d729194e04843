"""Read the tasks, splits, policy, databases and manifest of a domain directory."""

import hashlib
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct

from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.grading.tasks import Task
from taulens.readers.python_json import decode_json
from taulens.readers.tables import decode_text, read_bytes

TASKS_FILE = "tasks.json"
SPLITS_FILE = "split_tasks.json"
TOOL_TYPES_FILE = "tool-types.csv"
TASK_FILES = "tasks/task_*.json"
MANIFEST_FILE = "manifest.json"


class Manifest(Struct):
    files: dict[str, str] = {}
    task_count: int | None = None
    upstream_commit: str | None = None


class _TaskFile(Struct):
    tasks: list[Task]


@dataclass(frozen=True)
class DomainDirectory:
    path: Path = field(compare=False)
    """The directory or the single task file, as the user named it."""
    resolved_path: Path
    """The resolved `path`."""

    @classmethod
    def from_path(cls, path: Path) -> Self:
        return cls(path, path.resolve())

    @classmethod
    def find_containing(cls, file: Path) -> Self | None:
        """Return the domain that `file` is a task file of, in upstream's directory layout."""
        if file.absolute().match(TASK_FILES):
            return cls.from_path(file.parent.parent if file.parent.name else Path(".."))
        return cls.from_path(file.parent) if file.name == TASKS_FILE else None

    @property
    def directory(self) -> Path:
        return self.resolved_path if self.resolved_path.is_dir() else self.resolved_path.parent

    @property
    def name(self) -> str:
        return self.directory.name

    def list_task_files(self) -> list[Path]:
        """List the task files. Per-task files override `tasks.json`, which may be stale."""
        if not self.resolved_path.is_dir():
            return [self.resolved_path]
        return sorted(self.resolved_path.glob(TASK_FILES)) or [self.resolved_path / TASKS_FILE]

    def find_splits_file(self) -> Path | None:
        has_splits = self.resolved_path.is_dir() or self.resolved_path.name == TASKS_FILE
        return file if has_splits and (file := self.directory / SPLITS_FILE).is_file() else None

    def read_tasks(self) -> list[Task]:
        files = self.list_task_files()
        tasks = [task for file in files for task in self._read_task_file(file)]
        if not tasks:
            raise InputError(f"{self._get_display_path(files[0])}: it holds no task.")
        id_counts = Counter(str(task.id) for task in tasks)
        if duplicates := [repr(task_id) for task_id, count in id_counts.items() if count > 1]:
            path = self._get_display_path(files[0].parent if len(files) > 1 else files[0])
            raise InputError(f"{path}: more than one task has the id {format_list(duplicates)}.")
        return tasks

    def read_splits(self, tasks: list[Task]) -> dict[str, list[str]]:
        file = self.find_splits_file()
        splits = read_splits(file) if file else {}
        task_ids = {str(task.id) for task in tasks}
        for name, ids in splits.items():
            if unknown := [repr(task_id) for task_id in ids if task_id not in task_ids]:
                path = self._get_display_path(self.directory / SPLITS_FILE)
                raise InputError(
                    f"{path}: the split {name!r} names "
                    f"{format_list(unknown)}, which no task has as its id."
                )
        return splits

    def read_policy(self, domain: str) -> str | None:
        """Return the policy as a run of `domain` would record it, or None if a part is absent."""
        if (file := self.directory / "policy.md").is_file():
            return decode_text(read_bytes(file))
        support = "workflow" if domain.endswith("workflow") else "manual"
        parts = {
            "main_policy": "main_policy.md",
            "tech_support_policy": f"tech_support_{support}.md",
        }
        if not all((self.directory / name).is_file() for name in parts.values()):
            return None
        texts = {tag: decode_text(read_bytes(self.directory / name)) for tag, name in parts.items()}
        return "\n".join(f"<{tag}>\n{text}\n</{tag}>" for tag, text in texts.items())

    def read_databases(self, stem: str) -> dict[str, Any]:
        """Parse each copy of `db` or `user_db`, by file name. The first takes precedence."""
        copies: dict[str, Any] = {}
        if (file := self.directory / f"{stem}.json").is_file():
            copies[file.name] = decode_json(read_bytes(file), object, self.path / file.name)
        if (file := self.directory / f"{stem}.toml").is_file():
            try:
                copies[file.name] = msgspec.to_builtins(
                    tomllib.loads(decode_text(read_bytes(file)))
                )
            except (tomllib.TOMLDecodeError, RecursionError) as error:
                raise InputError(f"{self.path / file.name}: {error}.") from None
        if shards := sorted((self.directory / stem).glob("[!.]*.json")):
            copies[f"{stem}/"] = {
                shard.stem: decode_json(read_bytes(shard), object, self.path / stem / shard.name)
                for shard in shards
            }
        return copies

    def read_documents(self) -> Iterator[tuple[str, Any]]:
        """Yield the relative name and content of each policy, prompt and knowledge document."""
        for file in self.list_files():
            name = file.relative_to(self.directory)
            is_prompt = re.search("policy|tech_support", file.name) or name.parts[0] == "prompts"
            if file.suffix == ".md" and is_prompt:
                yield name.as_posix(), decode_text(read_bytes(file))
            elif file.suffix == ".json" and name.parts[0] == "documents":
                yield name.as_posix(), decode_json(read_bytes(file), object, self.path / name)

    @property
    def manifest_path(self) -> Path:
        return self.path / MANIFEST_FILE

    def read_manifest(self) -> Manifest | None:
        file = self.resolved_path / MANIFEST_FILE
        if not file.is_file():
            return None
        return decode_json(read_bytes(file), Manifest, self.manifest_path)

    def hash_files(self) -> dict[str, str]:
        """Hash each file except the manifest, with line endings normalized to LF."""
        return {
            name: hashlib.sha256(read_bytes(file).replace(b"\r\n", b"\n")).hexdigest()
            for file in self.list_files()
            if (name := file.relative_to(self.directory).as_posix()) != MANIFEST_FILE
        }

    def list_files(self) -> list[Path]:
        """List the files recursively, except hidden ones."""
        directory = self.directory
        paths = (
            sorted(directory.rglob("*")) if self.resolved_path.is_dir() else [self.resolved_path]
        )
        return [
            path
            for path in paths
            if not any(part.startswith(".") for part in path.relative_to(directory).parts)
            and path.is_file()
        ]

    def _read_task_file(self, file: Path) -> list[Task]:
        data, path = read_bytes(file), self._get_display_path(file)
        if file.match(TASK_FILES):
            return [decode_json(data, Task, path)]
        content: list[Task] | _TaskFile = decode_json(
            data,
            list[Task] | _TaskFile,  # type: ignore[arg-type]
            path,
        )
        return content.tasks if isinstance(content, _TaskFile) else content

    def _get_display_path(self, file: Path) -> Path:
        return (
            self.path / file.relative_to(self.resolved_path)
            if self.resolved_path.is_dir()
            else self.path
        )


def read_splits(path: Path) -> dict[str, list[str]]:
    """Read a `split_tasks.json`, given as the file or as its domain directory."""
    file = path / SPLITS_FILE if path.is_dir() else path
    splits = decode_json(read_bytes(file), dict[str, list[str | int]], file)
    return {name: list(dict.fromkeys(map(str, ids))) for name, ids in splits.items()}
