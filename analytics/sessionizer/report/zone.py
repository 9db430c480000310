"""The time zone of the report, which is that of whoever started the run."""

import os
from pathlib import Path
from zoneinfo import ZoneInfo

from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.workspace import Workspace, read_json, write_json

SETTING = "BOOKHALL_TIME_ZONE"


def _from_environment() -> ZoneInfo:
    name = os.environ.get(SETTING, "").strip() or "UTC"
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise SessionizerError(f"{SETTING} must be a zone such as Asia/Seoul.") from error


def pin(workspace: Workspace) -> None:
    """Called as a run starts: a bad zone fails at once, and workers need not share the setting."""
    write_json(_pinned(workspace), _from_environment().key)


def of_run(workspace: Workspace) -> ZoneInfo:
    pinned = _pinned(workspace)
    return ZoneInfo(read_json(pinned)) if pinned.exists() else _from_environment()


def _pinned(workspace: Workspace) -> Path:
    return workspace.root / "time-zone.json"
