"""A run's folder, which is all that a worker sees of the machine that started the run.

`logs/` and `topology/` hold the input, `parts/` what the stages hand on, and `result/` the output.
Each machine may mount the folder at another path.
"""

import hashlib
import json
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from django.conf import settings

from analytics.sessionizer import sources, workspace
from analytics.sessionizer.options import Options
from analytics.sessionizer.pipeline import Stage
from analytics.sessionizer.workspace import (
    SUMMARY_FILE,
    Workspace,
    atomic_path,
    link_or_copy,
    remove_other_formats,
    write_json,
)

_TOPOLOGY_TABLES = ("pages.*", "links.*")


def runs_folder() -> Path:
    return settings.WORK_FOLDER / "sessionizer"


@dataclass(frozen=True)
class _WorkspaceWithPlan(Workspace):
    """The same workspace, with a copy of the plan that calls the logs by other names."""

    plan_name: str

    @property
    def plan(self) -> Path:
        return self.root / self.plan_name


@dataclass(frozen=True)
class RunFolder:
    root: Path
    options: Options  # With the paths of the machine that started the run.

    @property
    def workspace(self) -> Workspace:
        return Workspace(self.root / "parts")

    def fill(self) -> None:
        """Puts the input where workers can read it."""
        for folder in (self.workspace.root, self.root / "result"):
            folder.mkdir(parents=True)
        workspace.save_time_zone(self.workspace)
        self._fill_logs()
        if self.options.topology and Path(self.options.topology).is_dir():
            (self.root / "topology").mkdir()
            for pattern in _TOPOLOGY_TABLES:
                for table in filter(Path.is_file, Path(self.options.topology).glob(pattern)):
                    link_or_copy(table, self.root / "topology" / table.name)

    def options_here(self) -> Options:
        """The options with this machine's paths."""
        return replace(
            self.options,
            logs=tuple(str(self.root / name) for name in self._logs()),
            topology=self.options.topology and str(self.root / "topology"),
            out=str(self.root / "result"),
        )

    def workspace_for(self, stage: Stage) -> Workspace:
        """The plan has the paths of the worker that made it, so this gives a copy with ours."""
        if stage == Stage.PREPARE:
            return self.workspace
        # Publishing opens no log, but lists rejected lines under the names that were given.
        here = {name: str(self.root / name) for name in self._logs()}
        names = self._logs() if stage == Stage.PUBLISH else here
        version = hashlib.sha256(json.dumps(names).encode()).hexdigest()[:16]
        workspace = _WorkspaceWithPlan(self.workspace.root, f"plan-{version}.json")
        if not workspace.plan.exists():
            write_json(workspace.plan, self._plan_with(names))
        return workspace

    def in_given_names(self, message: str) -> str:
        """Replaces this folder's paths in a message with those that the user gave."""
        for name, log in self._logs().items():
            message = message.replace(str(self.root / name), sources.display_name(log))
        return message.replace(str(self.root / "topology"), self.options.topology or "")

    def collect(self) -> None:
        """Brings the result to the output folder, the summary last."""
        files = [file for file in (self.root / "result").iterdir() if file.name[0] != "."]
        summary = self.root / "result" / SUMMARY_FILE
        remove_other_formats(self.options)
        for file in [*(file for file in files if file != summary), summary]:
            with atomic_path(Path(self.options.out) / file.name) as temporary:
                link_or_copy(file, temporary)

    def remove(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)

    def _fill_logs(self) -> None:
        first_names: dict[object, str] = {}
        for name, log in self._logs().items():
            sources.inspect(log)
            (self.root / name).parent.mkdir(parents=True)
            first_name = first_names.setdefault(sources.file_identity(log), name)
            if first_name == name:
                link_or_copy(Path(log), self.root / name)
            else:  # One file under two names must still look like one.
                (self.root / name).symlink_to(f"../../{first_name}")

    def _logs(self) -> dict[str, str]:
        """Each log's name in this folder, and as given.

        Ties between logs go by file name and then by path, so both orders are kept.
        """
        logs = enumerate(sorted(self.options.logs))
        return {f"logs/{number:07}/{Path(log).name}": log for number, log in logs}

    def _plan_with(self, names: dict[str, str]) -> object:
        on_any_mount = re.compile(f".*/{re.escape(self.root.name)}/(logs/.*)", re.DOTALL)

        def renamed(fields: dict[str, object]) -> dict[str, object]:
            for key, value in fields.items():
                if isinstance(value, str) and (found := on_any_mount.fullmatch(value)):
                    fields[key] = names[found[1]]
            return fields

        return json.loads(self.workspace.plan.read_bytes(), object_hook=renamed)
