import os
import resource
import signal

import httpx
import pytest

from benchmarks.faults import MessageRun, Received, Sent, count_faults
from benchmarks.sites import RunningSite
from benchmarks.visitors import SERVER_ERRORS
from project.launcher.processes import Web
from project.tests import scenarios
from project.tests.sites import ON_THE_DEMO_SITE, eventually

pytestmark = ON_THE_DEMO_SITE


def test_no_message_is_lost_doubled_or_reordered_while_servers_are_killed(site):
    tokens = site.call(scenarios.issue_tokens, "faults-a", "faults-b", "faults-reader")
    reader = {"faults-reader": tokens.pop("faults-reader")}
    run = MessageRun(RunningSite(site.home, site.port), tokens, reader)
    assert run.run(messages=240, kills=1) == {"lost": 0, "doubled": 0, "out of order": 0}
    assert len(run.sent) == 240
    assert {"requests retried", "streams resumed"} <= set(run.mishaps)
    assert SERVER_ERRORS not in run.mishaps
    eventually(site.is_healthy)


def test_a_web_server_that_is_told_to_stop_finishes_its_streams(site):
    headers, pid = site.token_header("faults-a"), site.pid("web")
    url = f"{site.url}/events?after=now"
    with httpx.stream("GET", url, headers=headers, trust_env=False, timeout=30) as response:
        os.kill(pid, signal.SIGTERM)
        assert b"event: end" not in response.read()  # A response that is cut off would raise.
    eventually(lambda: site.pid("web") not in (pid, None) and site.is_healthy())


def test_the_web_server_may_open_more_files_than_a_shell_allows(settings):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))
    try:
        Web(settings.HOME, None).prepare()
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] > 256
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.mark.parametrize(
    ("received", "fault"),
    [
        ([(1, 1), (3, 3)], "lost"),
        ([(1, 1), (2, 2), (2, 2), (3, 3)], "doubled"),
        ([(1, 1), (2, 2), (3, 2), (4, 3)], "doubled"),
        ([(1, 1), (3, 3), (2, 2)], "out of order"),
        ([(1, 1), (2, 3), (3, 2)], "out of order"),
    ],
)
def test_the_fault_run_sees_each_kind_of_fault(received, fault):
    sent = [Sent("ann", number) for number in (1, 2, 3)]
    found = count_faults(sent, [Received(seq, Sent("ann", number)) for seq, number in received])
    assert +found == {fault: 1}
