"""The demo's members, with their messages, clubs, shelves and reviews.

The members are characters from public-domain novels. Their words were written for the demo.
"""

import random
from collections.abc import Collection, Mapping
from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from accounts.models import Member
from messenger.clubs.models import Club
from messenger.clubs.services import (
    delete_club,
    invite_to_club,
    join_club,
    leave_all_clubs,
    start_club,
)
from messenger.conversations.services import Draft, write_to_participants
from shop.catalogue.models import Book
from social.reviews.services import like_review, write_review
from social.shelves.models import Status
from social.shelves.services import EntryChanges, change_entry

MEMBER_NOTE = "A fictional member of the demo shop."

# Username, name, and what they say of themselves.
MEMBERS = [
    ("demo-jo", "Jo March", "Reads in the attic, with apples. Will argue about endings."),
    ("demo-lizzy", "Elizabeth Bennet", "Revising my first impressions, one novel at a time."),
    ("demo-watson", "John Watson", "Sea stories, and any mystery I may hope to solve unaided."),
    ("demo-anne", "Anne Shirley", "Poetry, mostly aloud. In search of kindred spirits."),
    ("demo-ishmael", "Ishmael", "Long books for long voyages. I do not skip the digressions."),
    ("demo-mina", "Mina Harker", "Letters, diaries and timetables. Nothing frightens me now."),
    ("demo-nemo", "Captain Nemo", "Twelve thousand volumes, and no forwarding address."),
    ("demo-catherine", "Catherine Morland", "Is it horrid? Are you sure it is horrid?"),
    ("demo-fogg", "Phileas Fogg", "Travel writing, from 11.30 until noon precisely."),
    ("demo-dorothea", "Dorothea Brooke", "Philosophy, history and plans for better cottages."),
    ("demo-gildong", "홍길동", "모험담이라면 밤을 새워 읽습니다."),
    ("demo-shahrazad", "شهرزاد", "أحبّ الحكايات التي لا تنتهي قبل الصباح."),
]

# Two members who take turns.
CONVERSATIONS = [
    (
        ("demo-catherine", "demo-mina"),
        [
            "I have finished Frankenstein and cannot put out the candle. What next?",
            "Something with daylight in it, I should think.",
            "But I do not want daylight!",
            "Then Dracula. I found it rather true to life.",
        ],
    ),
    (
        ("demo-ishmael", "demo-nemo"),
        [
            "Have you anything on whales that I have not read?",
            "Four shelves. You would have to read them here.",
        ],
    ),
    (
        ("demo-anne", "demo-jo"),
        [
            "Do you ever go back and read a last chapter twice, hoping it has changed?",
            "Constantly. Then I write my own.",
            "Oh, do send me one.",
        ],
    ),
]

HOST = "demo-jo"
WELCOME = (
    "Welcome in! I am only a character in the demo, so I shall not write back, but do try the "
    "box below. Then have a look under People: some of us are worth following."
)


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


def add_clubs(people: Mapping[str, Member]) -> None:
    """One open club and one private. `people` are the cast, by username."""
    cast = {username.removeprefix("demo-"): member for username, member in people.items()}
    horrid = start_club(
        cast["catherine"],
        name="The Horrid Novel Society",
        description="Castles, manuscripts and things on the stairs. A few chapters a week, by "
        "candlelight where possible.",
        book="demo-dracula",
    )
    for name in ("mina", "watson", "lizzy", "jo", "anne", "gildong"):
        join_club(horrid, cast[name])
    _post(horrid, cast, HORRID_POSTS)

    wardroom = start_club(
        cast["nemo"],
        name="The Wardroom",
        description="Voyages, read by those who have made one.",
        is_private=True,
        book="demo-twenty-thousand-leagues",
    )
    for name in ("ishmael", "fogg"):
        invite_to_club(wardroom, cast["nemo"], cast[name])
        join_club(wardroom, cast[name])
    _post(wardroom, cast, WARDROOM_POSTS)


def _post(club: Club, cast: Mapping[str, Member], posts: list[tuple[str, str]]) -> None:
    for name, text in posts:
        write_to_participants(club.conversation, cast[name], Draft(text, key=text))


def remove_clubs(cast: Collection[int]) -> None:
    """Takes the cast out of every club. One in which a real member has written stays theirs."""
    for club in Club.objects.filter(started_by__in=cast):
        posts = club.conversation.messages.filter(sender__isnull=False, deleted_at=None)
        if not posts.exclude(sender__in=cast).exists():
            delete_club(club)
    leave_all_clubs(cast)


# The tags that each reads, and a shelf of their own for the first. Tastes overlap, as they must
# for one reader's likes to say anything to another.
TASTES = {
    "jo": (["family", "gothic", "romance"], "For the attic"),
    "lizzy": (["romance", "humour", "family"], "Second impressions"),
    "watson": (["mystery", "sea", "adventure"], "Unsolved by me"),
    "anne": (["poetry", "children", "romance"], "To read aloud"),
    "ishmael": (["sea", "philosophy", "adventure"], "Sea chest"),
    "mina": (["horror", "mystery", "gothic"], "Evidence"),
    "nemo": (["science fiction", "sea", "nature"], "The saloon"),
    "catherine": (["gothic", "horror", "romance"], "Horrid"),
    "fogg": (["travel", "adventure", "science fiction"], "For the train"),
    "dorothea": (["philosophy", "politics", "poetry"], "Improving"),
    "gildong": (["adventure", "asian", "fantasy"], "모험담"),
    "shahrazad": (["short stories", "fantasy", "poetry"], "حكايات"),
}
BOOKS_OF_A_TAG = 6

# Who, of which book, with how many stars. The newest is first.
REVIEWS = [
    ("catherine", "dracula", 5, "Horrid from the first page, and I mean it as the highest praise. "
     "||I had not finished crying for Lucy when she got up again.|| I have asked for garlic."),
    ("lizzy", "pride-and-prejudice", 4.5, "I thought it proud and disagreeable for thirty "
     "chapters, and then it sent me a letter. I have been wrong before, though seldom."),
    ("ishmael", "moby-dick", 5, "Some say there is too much about whales. I have been through it "
     "twice with a pencil and can find nothing to spare, least of all the chapter on rope."),
    ("watson", "hound-of-the-baskervilles", 4, "The narrator is left alone on the moor for half "
     "the book and, I think, does rather well. ||He might have been told who was in the hut.||"),
    ("jo", "little-women", 4, "True about sisters, true about being poor at Christmas, and true "
     "about burnt hair. I shall go on arguing about who marries whom."),
    ("mina", "dracula", 4.5, "A model of record-keeping. Matters improve the moment that someone "
     "types everything up and puts it in order of date."),
    ("anne", "jane-eyre", 5, "An orphan, plain, with a temper and an imagination! I read the last "
     "part up a tree and forgot the pudding entirely."),
    ("nemo", "twenty-thousand-leagues", 3.5, "The fish are correct. The captain is misunderstood."),
    ("dorothea", "middlemarch", 5, "I wished to shake the heroine for two hundred pages, and then "
     "found that I had been shaken instead. The last sentence is worth all the others."),
    ("gildong", "journey-to-the-west", 5, "구름을 타는 솜씨만큼은 손오공이 저보다 한 수 위입니다."),
    ("shahrazad", "kalila-wa-dimna", 5, "حكاية في قلب حكاية، وهكذا ينبغي أن تُروى الحكايات."),
    ("fogg", "moby-dick", 3, "A voyage with no timetable. It does not arrive."),
    ("jo", "pride-and-prejudice", 4, "Five sisters, and not one writes. Otherwise perfect."),
    ("catherine", "frankenstein", 4.5, "I came to be frightened of the creature and ended by "
     "wishing to ask him to tea. Nobody warned me that it would be sad."),
]  # fmt: skip


def add_shelves(people: Mapping[str, Member], chance: random.Random) -> None:
    """`people` are the cast, by username."""
    cast = {username.removeprefix("demo-"): member for username, member in people.items()}
    for name, (tags, shelf) in TASTES.items():
        for tag in tags:
            books = Book.objects.filter(tags__name=tag).order_by("pk")[:BOOKS_OF_A_TAG]
            for book in books:
                _shelve(cast[name], book, [shelf] if tag == tags[0] else [], chance)
    for age, (name, sku, stars, text) in enumerate(REVIEWS):
        author, book = cast[name], Book.objects.get(sku=f"demo-{sku}")
        at = timezone.now() - timedelta(hours=1 + 9 * age)
        change_entry(
            author, book, at=at, status=Status.READ, rating=Decimal(stars), finished_on=at.date()
        )
        review = write_review(author, book, text, at=at)
        others = [member for member in cast.values() if member != author]
        for liker in chance.sample(others, chance.randint(0, 4)):
            like_review(liker, review)


def _shelve(member: Member, book: Book, shelves: list[str], chance: random.Random) -> None:
    at = timezone.now() - timedelta(hours=chance.uniform(2, 24 * 90))
    status = chance.choices(list(Status), weights=[2, 1, 14])[0]
    changes = EntryChanges(status=status, rating=None, is_liked=False, finished_on=None)
    if status == Status.READ:
        changes["rating"] = Decimal(chance.choice([3, 4, 4, 4, 4.5, 5, 5]))
        changes["is_liked"], changes["finished_on"] = chance.random() < 0.3, at.date()
    if shelves:
        changes["shelves"] = shelves
    change_entry(member, book, at=at, **changes)
