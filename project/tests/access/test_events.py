"""The one route outside the URLconf. Its threads see only what is committed."""

from messenger.conversations.services import send_message
from messenger.tests.live.conftest import live  # noqa: F401
from project.tests.access.private_text import READERS, kinds_in


def test_a_stream_needs_a_member_and_carries_only_theirs(live, world, people):  # noqa: F811
    assert live.request({}).status == 401
    for visitor, member in world.members.items():
        send_message(sender=people.fay, recipient=member, text="The end.", key=visitor)
        cookie, token = f"sessionid={world.sessions[visitor]}", f"Bearer {world.tokens[visitor]}"
        for proof in ({"cookie": cookie}, {"authorization": token}):
            assert live.request(proof, method="POST").status == 405
            stream, heard = live.request(proof, "after=0"), ""
            while "The end." not in heard:
                heard += str(stream.next())
            kinds = kinds_in(heard.encode())
            assert all(visitor in READERS[kind] for kind in kinds)
            assert ("message" in kinds) == (visitor == "owner")
