import pytest

from messenger.clubs import services
from messenger.conversations import unread
from messenger.conversations.queries import messages_after, participant_for
from social.graph.services import block_member


@pytest.mark.main_flow
@pytest.mark.parametrize("reader_name", ["ann", "cat"], ids=["moderator", "member"])
@pytest.mark.parametrize("reader_blocks", [True, False])
def test_only_the_posts_that_a_reader_can_see_are_unread(
    club, post, ann, bob, cat, reader_name, reader_blocks
):
    services.join_club(club, cat)
    reader, other = (ann, cat) if reader_name == "ann" else (cat, ann)
    block_member(*((reader, bob) if reader_blocks else (bob, reader)))
    for writer in (other, bob, other, bob):
        post(club, writer)
    is_overseen = reader == ann and not reader_blocks
    for read, left in ((0, 4 if is_overseen else 2), (1, 3 if is_overseen else 1), (4, 0)):
        unread.mark_read(participant := participant_for(reader, club.pk), read)
        shown = [post for post in messages_after(participant, read, 9) if not post.is_hidden]
        assert unread.unread_count(reader) == participant.unread == len(shown) == left
