"""The demo's book clubs, with lines written for the demo."""

from collections.abc import Collection, Mapping

from accounts.models import Member
from messenger import sending
from messenger.clubs import founding, joining, leaving
from messenger.clubs.models import Club
from messenger.drafts import Draft

HORRID_POSTS = [
    ("catherine", "As far as chapter four this week, please. I got further, but only from fright."),
    ("watson", "A solicitor who notices that his host has no reflection, and stays on. Admirable."),
    ("mina", "He was very conscientious about the paperwork."),
    ("lizzy", "I disliked the Count at once, which by my record means he will turn out well."),
    ("jo", "He will not. Do read on, the ship's log is the best thing in it."),
    ("catherine", "There is a ship? Is it a horrid ship?"),
]
WARDROOM_POSTS = [
    ("nemo", "The professor's account is inaccurate in several particulars. We shall list them."),
    ("ishmael", "I thought the catalogues of fish rather brief."),
]


def add(people: Mapping[str, Member]) -> None:
    """One open club and one private. `people` are the cast, by username."""
    cast = {username.removeprefix("demo-"): member for username, member in people.items()}
    horrid = founding.found(
        cast["catherine"],
        name="The Horrid Novel Society",
        description="Castles, manuscripts and things on the stairs. A few chapters a week, by "
        "candlelight where possible.",
        book="demo-dracula",
    )
    for name in ("mina", "watson", "lizzy", "jo", "anne", "gildong"):
        joining.join(horrid, cast[name])
    _post(horrid, cast, HORRID_POSTS)

    wardroom = founding.found(
        cast["nemo"],
        name="The Wardroom",
        description="Voyages, read by those who have made one.",
        is_private=True,
        book="demo-twenty-thousand-leagues",
    )
    for name in ("ishmael", "fogg"):
        joining.invite(wardroom, cast["nemo"], cast[name])
        joining.join(wardroom, cast[name])
    _post(wardroom, cast, WARDROOM_POSTS)


def _post(club: Club, cast: Mapping[str, Member], posts: list[tuple[str, str]]) -> None:
    for name, text in posts:
        sending.post_to_many(club.conversation, cast[name], Draft(text, key=text))


def remove(cast: Collection[int]) -> None:
    """Takes the cast out of every club. One in which a real member has written stays theirs."""
    for club in Club.objects.filter(founder__in=cast):
        posts = club.conversation.messages.filter(sender__isnull=False, deleted_at=None)
        if not posts.exclude(sender__in=cast).exists():
            leaving.shut(club)
    leaving.release_members(cast)
