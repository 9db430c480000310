import pytest

from benchmarks.message_faults import FaultRun, Received, Sent, faults
from benchmarks.running_site import RunningSite
from project.tests.sites import eventually


def test_no_message_is_lost_doubled_or_reordered_while_servers_are_killed(site):
    tokens = {
        name: site.token_header(name)["Authorization"].removeprefix("Bearer ")
        for name in ("faults-a", "faults-b", "faults-reader")
    }
    reader = {"faults-reader": tokens.pop("faults-reader")}
    run = FaultRun(RunningSite(site.home, site.port), tokens, reader)
    assert run.run(messages=240, kills=1) == {"lost": 0, "doubled": 0, "out of order": 0}
    assert len(run.sent) == 240
    assert {"requests retried", "streams resumed"} <= set(run.mishaps)
    eventually(site.is_healthy)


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
    found = faults(sent, [Received(seq, Sent("ann", number)) for seq, number in received])
    assert +found == {fault: 1}
