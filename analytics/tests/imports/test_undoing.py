"""Taking an import's lines out again, and lines that come by two ways."""

import pytest

from analytics.imports.models import LogImport
from analytics.imports.services import start_undoing
from analytics.tests.imports.helpers import finish, import_and_build, import_logs, pages, stored
from analytics.tests.sessionizer.helpers import line
from analytics.tests.visits.helpers import trails
from analytics.visits.builder import build_here
from core.errors import Conflict

pytestmark = pytest.mark.usefixtures("db")

A, B, C, D = (line(f"/{name}", at) for at, name in enumerate("abcd"))


def test_undoing_takes_out_one_import_and_it_can_be_made_again():
    site = import_and_build([A, B])
    second = import_logs([A, B, C, line("/far", 9 * 86400)])
    build_here(site)
    assert finish(start_undoing(second)).removed == 2
    build_here(site)
    assert trails(site) == [(1, "/a /b")]
    with pytest.raises(Conflict):
        start_undoing(second)
    assert import_logs([A, B, C]).new == 1
    assert pages(stored()) == ["/a", "/b", "/c"]


def test_other_settings_apply_to_the_lines_that_are_read_again():
    import_and_build([A, B])
    import_and_build([C, D])
    assert trails(import_and_build([A, B], exclude=["/b"])) == [(1, "/a /c /d")]
    with pytest.raises(Conflict):  # It would take the first import's line with it.
        start_undoing(LogImport.objects.latest("pk"))
    assert trails(import_and_build([A, B])) == [(1, "/a /b /c /d")]


def test_two_servers_may_log_the_same_line():
    import_logs([A, B, D])
    import_logs([line("/x", 0), B, line("/y", 3)])
    assert pages(stored()).count("/b") == 2
    assert import_logs([line("/x", 0), B, line("/y", 3)]).new == 0
