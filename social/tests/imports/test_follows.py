from datetime import UTC, datetime
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from accounts.models import Member
from core.errors import Invalid
from core.outbox import deliver_events
from messenger.notices.models import Notice
from social.graph import edges
from social.graph.models import Follow, FollowRequest
from social.graph.services import approve_follower, block_member, follow_member
from social.tests.graph.test_follows import names

FEBRUARY = datetime(2012, 2, 1, tzinfo=UTC)


@pytest.fixture
def import_follows(db, tmp_path):
    def run(text, *options):
        (tmp_path / "follows.csv").write_text(text)
        call_command(
            "import_follows", tmp_path / "follows.csv", *options, stdout=(out := StringIO())
        )
        return out.getvalue().splitlines()

    return run


@pytest.mark.main_flow
def test_an_import_shows_at_once_tells_nobody_and_can_be_repeated(import_follows, api, ann, drift):
    text = (
        "follower,followed,weight,since\nANN,Cleo,4,2012-02-01T00:00:00Z\ncleo,ann,,\nann,cleo,9,"
    )
    assert names(api(ann), "/friends") == []
    assert import_follows(text) == ["2 added, 1 unchanged, 0 skipped."]
    assert edges.NEAREST.stored(ann.pk)
    assert import_follows(text) == ["0 added, 3 unchanged, 0 skipped."]
    assert (names(api(ann), "/friends"), drift()) == (["Cleo"], [])
    assert set(Follow.objects.values_list("weight", "since")) == {(4, FEBRUARY), (1, FEBRUARY)}
    assert not Member.objects.get(username="cleo").has_usable_password()
    deliver_events()
    assert not Notice.objects.exists()


@pytest.mark.main_flow
def test_blocks_and_privacy_hold_against_an_import(import_follows, ann, bob, make_member):
    block_member(ann, bob)
    pia = make_member("pia", is_private=True)
    follow_member(bob, pia)
    approve_follower(pia, bob)
    text = "Source;Target\nann;bob\nbob;ann\nann;pia\nbob;pia"
    assert import_follows(text)[2:] == [
        "Requests that await a private member: 1.",
        "0 added, 1 unchanged, 2 skipped.",
    ]
    assert import_follows(text)[-1] == "0 added, 2 unchanged, 2 skipped."
    assert (Follow.objects.get().follower, FollowRequest.objects.get().follower) == (bob, ann)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("x,X,1,", "themselves"),
        ("x,,1,", "needs both"),
        ("x,no spaces,1,", "cannot be a username"),
        ("x,y,0,", "not above 0"),
        ("x,y,-3,", "not a number"),
        ("x,y,inf,", "not a number"),
        ("x,y,1e999,", "at most"),
        ("x,y,1,2012-02-30", "not a date"),
        ("x,y,1,March", "not a date"),
        ("x,y,1,9999-01-01", "future"),
        ("x,y,1,01/02/2012", "--day-first"),
    ],
)
def test_a_bad_row_is_listed_and_makes_no_member(import_follows, row, reason):
    listed, summary = import_follows(f"follower,followed,weight,since\n{row}\na,b,1,")
    assert listed.startswith("Line 2 skipped") and reason in listed
    assert (summary, Member.objects.count()) == ("1 added, 0 unchanged, 1 skipped.", 2)


@pytest.mark.parametrize(
    "written",
    [
        ["1328054400"],
        ["1328054400000"],
        ["1 Feb 2012"],
        ["2012/02/01", "--day-first"],
        ["01/02/2012", "--day-first"],
        ["2/1/2012 00:00", "--month-first"],
    ],
)
def test_a_date_is_read_as_people_write_it(import_follows, written):
    import_follows(f"from,to,date\na,b,{written[0]}", *written[1:])
    assert Follow.objects.get().since == FEBRUARY


@pytest.mark.parametrize("written", ["0.125", "1.25E-01", '"0,125"'])
def test_a_weight_is_read_as_people_and_programs_write_it(import_follows, written):
    import_follows(f"from,to,weight\na,b,{written}")
    assert Follow.objects.get().weight == 0.125


@pytest.mark.parametrize(
    ("cells", "weights"),
    [
        (["1.200", "1,200", "2,5"], [1200, 1.2, 2.5]),
        (["1.200", "0,125"], [1200, 0.125]),
        (["1.200", "2.5"], [1.2, 2.5]),
        (["1.200", "3"], [1.2, 3]),
        (["1.200", "2,5", "3.5"], [2.5, 3.5]),
    ],
)
def test_the_other_weights_show_whether_a_point_parts_thousands(import_follows, cells, weights):
    import_follows("from;to;weight\n" + "".join(f"a;b{n};{cell}\n" for n, cell in enumerate(cells)))
    assert [follow.weight for follow in Follow.objects.order_by("pk")] == weights


def test_a_file_with_nothing_to_import_is_refused(import_follows):
    with pytest.raises(Invalid, match="no column called followed"):
        import_follows("follower,weight\na,1")
    with pytest.raises(CommandError, match="no row"):
        import_follows("follower,followed\na,a")
