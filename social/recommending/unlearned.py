"""Picks from SQL, for what the model does not know yet: new books, or the whole shop at first."""

import numpy as np

from core import db
from social.recommending.history import History
from social.recommending.model import NONE, Model
from social.recommending.ranking import Pick
from social.recommending.rows import positions

LATEST_SEEDS = 50
ROWS = 200

BY_THEIR_AUTHORS = f"""
    SELECT other.book_id, seed.book_id FROM shop_credit seed
    JOIN shop_credit other ON other.author_id = seed.author_id AND other.position = 0
    JOIN shop_book book ON book.id = other.book_id AND book.is_listed
    WHERE seed.book_id IN ({{seeds}}) AND seed.position = 0 AND other.book_id > %s
    ORDER BY other.book_id DESC LIMIT {ROWS}"""
MOST_VIEWED = "SELECT id FROM shop_book WHERE is_listed ORDER BY popularity DESC, id DESC LIMIT %s"


def by_their_authors(model: Model | None, history: History) -> list[Pick]:
    """Where the model lacks the member's book, or the author's other one."""
    seeds = np.array(list(history.seeds)[:LATEST_SEEDS], np.int64)
    ids = model.catalogue.ids if model else seeds[:0]
    is_new = positions(ids, seeds) == NONE
    found: dict[int, int] = {}
    for some, after in ((seeds[is_new], 0), (seeds[~is_new], int(ids[-1]) if len(ids) else 0)):
        if len(some):
            found.update(db.fetch(BY_THEIR_AUTHORS.format(seeds=",".join(map(str, some))), after))
    return [Pick(book, "author", seed) for book, seed in found.items() if book not in history.known]


def most_viewed(history: History, count: int) -> list[Pick]:
    rows = db.fetch(MOST_VIEWED, count + len(history.known))
    return [Pick(book, "catalogue") for (book,) in rows if book not in history.known]
