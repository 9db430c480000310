"""What a member's closest follows have lately read, as far as the member may see it."""

from collections import defaultdict

from accounts.models import Member
from core import db
from social import edges
from social.shelves.models import LIKED_FROM_STARS, Audience, Status

CLOSEST = 20
LATEST = 200

# Redis proposes the friends; the join with follows decides, and a block ends every follow.
THEIR_BOOKS = f"""
    SELECT entry.book_id, entry.member_id, entry.is_liked OR entry.rating >= {LIKED_FROM_STARS}
    FROM social_follow follow
    JOIN accounts_member friend ON friend.id = follow.followed_id
        AND friend.is_active AND friend.is_confirmed
    JOIN social_entry entry ON entry.member_id = follow.followed_id
    WHERE follow.follower_id = %s AND follow.followed_id IN ({{friends}})
    AND entry.audience <> '{Audience.ONLY_ME}'
    AND (entry.is_liked OR entry.rating >= {LIKED_FROM_STARS}
        OR (entry.status = '{Status.READ}' AND entry.rating IS NULL))
    ORDER BY entry.changed_at DESC LIMIT {LATEST}"""

# For each book, its readers with the closest first: id, closeness, and whether they liked it.
Readers = list[tuple[int, float, bool]]


def books_of_friends(member: Member) -> dict[int, Readers]:
    closest = edges.FOLLOWING.top([member.pk], CLOSEST)[member.pk]
    if not closest:
        return {}
    closeness = {int(friend): 1 - rank / (2 * CLOSEST) for rank, friend in enumerate(closest)}
    rows = db.fetch(THEIR_BOOKS.format(friends=",".join(map(str, closeness))), member.pk)
    found: dict[int, Readers] = defaultdict(list)
    for book, friend, is_liked in sorted(rows, key=lambda row: -closeness[row[1]]):
        found[book].append((friend, closeness[friend], bool(is_liked)))
    return dict(found)
