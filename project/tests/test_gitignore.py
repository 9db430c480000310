import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no Git clone")


def git(*arguments):
    return subprocess.run(["git", "-C", ROOT, *arguments], capture_output=True, text=True).stdout


def test_what_commands_write_in_the_clone_is_ignored():
    written = ["shop.tar.gz", "monday.bak", "sales.csv", "new-home/secret-key", "visits/visits.csv"]
    assert git("check-ignore", *written).split() == written


def test_nothing_of_the_project_is_ignored():
    assert git("ls-files", "--cached", "manage.py")
    assert git("ls-files", "--cached", "--ignored", "--exclude-standard") == ""
