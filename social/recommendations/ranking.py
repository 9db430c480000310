"""Gathers a few hundred candidate books for a reader, scores them, and finds each one's reason."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from social.recommendations.history import History, Readers
from social.recommendations.store import NONE, Cells, Floats, Ints, Model, highest, positions

# Each signal's source, which a reason names, and its weight until a shop has likes to learn from.
SIGNALS = {
    "predicted": ("readers", 0.4),
    "similar": ("readers", 0.25),
    "most_similar": ("readers", 0.7),
    "author": ("author", 3.0),
    "books_by_author": ("author", 0.6),
    "liked_by_author": ("author", -0.45),
    "authors_best": ("author", 0.5),
    "series": ("series", 1.0),
    "books_in_series": ("series", -0.4),
    "liked_in_series": ("series", -0.15),
    "next_in_series": ("series", 0.7),
    "earlier_in_series": ("series", 0.3),
    "tags": ("tags", 2.5),
    "likes": ("popularity", 0.4),
    "likes_for_this_reader": ("popularity", 0.15),
    "late_in_other_series": ("popularity", -0.7),
}
SOURCES = np.array([source for source, _weight in SIGNALS.values()])
DEFAULT_BLEND = np.array([weight for _source, weight in SIGNALS.values()])

# These bound the work, however large the shop is.
FROM_READERS = 150
PER_AUTHOR, PER_SERIES = 12, 48
FROM_AUTHORS_AND_SERIES = 200
TAGS, PER_TAG = 6, 15
FROM_BEST = 50

FRIENDS_WEIGHT = 1.5
MAX_BY_ONE_AUTHOR = 4  # Of every ten books in the list.
# A source that moves the score less than this is not worth naming.
MIN_REASON_SCORE = 0.1


@dataclass(frozen=True)
class Reader:
    """A member's history, with books and tags as positions in the model."""

    seeds: Ints
    strengths: Floats
    known: Ints  # Never to be suggested.
    taste: Floats | None = None  # A count for every tag.
    proposed: Ints = field(default_factory=lambda: np.empty(0, np.int64))


@dataclass(frozen=True)
class Evidence:
    """The candidate books, and the signals of each."""

    books: Ints
    signals: Floats  # A row for each book.
    # Each from a seed to a book.
    predicted: Cells
    similar: Cells
    interests: Floats  # In every tag.


@dataclass(frozen=True)
class Pick:
    book: int
    source: str
    about: int = NONE  # The id of the member's book, or of the tag, that the reason names.


# Ranking


def rank_books(
    model: Model, history: History, friends: dict[int, Readers], count: int
) -> list[Pick]:
    ids = model.catalogue.ids
    reader = _reader(model, history, friends)
    found = gather(model, reader)
    if not len(found.books):
        return []
    parts = found.signals * model.blend
    by_source = {
        source: parts[:, source == SOURCES].sum(axis=1) for source in map(str, np.unique(SOURCES))
    }
    # Any book shares some tags with a reader, so only more than is usual counts.
    by_source["tags"] -= np.quantile(by_source["tags"], 0.25)
    closeness = {book: sum(near for _, near, _ in readers) for book, readers in friends.items()}
    near = [closeness.get(book, 0) for book in ids[found.books].tolist()]
    by_source["friends"] = FRIENDS_WEIGHT * np.log1p(near)
    scores = np.sum(list(by_source.values()), axis=0)
    order = np.lexsort((-model.catalogue.popularity[found.books], -scores))
    del by_source["popularity"]
    ranked = [
        _explained(model, reader, found, found.books[at], {s: x[at] for s, x in by_source.items()})
        for at in _diversified(order, model.catalogue.author[found.books], count)
    ]
    if len(ranked) < count:  # More candidates would change the start of the list.
        best = model.likings.best
        rest = best[~np.isin(best, np.append(found.books, reader.known))]
        ranked += (_without_seed(model, book) for book in rest[: count - len(ranked)])
    return ranked


def _reader(model: Model, history: History, friends: dict[int, Readers]) -> Reader:
    def find(among: Ints, wanted: list[int]) -> Ints:
        return positions(among, np.array(wanted, np.int64))

    catalogue = model.catalogue
    seeds = find(catalogue.ids, list(history.seeds))
    strengths = np.array([seed.strength for seed in history.seeds.values()])[seeds != NONE]
    known = find(catalogue.ids, list(history.known))
    proposed = find(catalogue.ids, list(friends))
    tags = find(catalogue.tag_ids, list(history.taste))
    taste = np.zeros(len(catalogue.tag_ids))
    taste[tags[tags != NONE]] = np.array(list(history.taste.values()))[tags != NONE]
    return Reader(
        seeds[seeds != NONE],
        strengths / strengths.max(initial=1e-9),  # A newcomer's one click is all there is to go by.
        known[known != NONE],
        taste,
        proposed[proposed != NONE],
    )


def _diversified(order: Ints, authors: Ints, count: int) -> Iterator[int]:
    """The best first, but an author's further books wait for the next ten."""
    waiting, author_of = order.tolist(), authors.tolist()
    shown: Counter[int] = Counter()
    for given in range(min(count, len(waiting))):
        if given % 10 == 0:
            shown.clear()
        at = next((at for at in waiting if shown[author_of[at]] < MAX_BY_ONE_AUTHOR), waiting[0])
        waiting.remove(at)
        shown[author_of[at]] += author_of[at] != NONE
        yield at


# Candidates and their signals


def gather(model: Model, reader: Reader) -> Evidence:
    catalogue, tables = model.catalogue, model.likings
    predicted = _weighted(tables.predicted.take(reader.seeds), reader)
    similar = _weighted(tables.similar.take(reader.seeds), reader)
    size = len(catalogue.ids)
    prediction = np.bincount(predicted.column, predicted.value, size)
    similarity = np.bincount(similar.column, similar.value, size)
    cubes = np.bincount(similar.column, similar.value**3, size)
    interests = _interests(model, reader)
    books = _candidates(model, reader, prediction + similarity / 10, interests)

    likes = np.log1p(tables.count[books])
    by_author = _shared(catalogue.author, books, reader.seeds) @ reader.strengths
    same_series = _shared(catalogue.series, books, reader.seeds)
    in_series = same_series @ reader.strengths
    position = catalogue.series_position[books]
    gap = position[:, None] - catalogue.series_position[reader.seeds]
    has_author, has_series = by_author > 0, in_series > 0
    tags = catalogue.tags.take(books)
    usual_likes = np.log1p(tables.count[reader.seeds]).mean() if len(reader.seeds) else 0
    signals = {
        "predicted": np.arcsinh(prediction[books] / 0.03),
        "similar": np.log1p(similarity[books] / 0.1),
        "most_similar": np.cbrt(cubes[books]),
        "author": has_author,
        "books_by_author": np.log1p(by_author),
        "liked_by_author": has_author * likes,
        "authors_best": has_author * (likes - np.log1p(tables.author_count[books])),
        "series": has_series,
        "books_in_series": np.log1p(in_series),
        "liked_in_series": has_series * likes,
        "next_in_series": (same_series & (gap > 0) & (gap <= 1)).any(axis=1),
        "earlier_in_series": (same_series & (gap < 0)).any(axis=1),
        "tags": np.bincount(tags.row, tags.value * interests[tags.column], len(books)),
        "likes": likes,
        "likes_for_this_reader": likes * (usual_likes - likes.max(initial=0) / 2),
        "late_in_other_series": (position > 1) & ~has_series,
    }
    table = np.stack([signals[name] for name in SIGNALS], axis=1, dtype=np.float32)
    return Evidence(books, table, predicted, similar, interests)


def _weighted(cells: Cells, reader: Reader) -> Cells:
    return Cells(cells.row, cells.column, cells.value * reader.strengths[cells.row])


def _shared(group: Ints, books: Ints, seeds: Ints) -> np.ndarray:
    shared: np.ndarray = (group[books][:, None] == group[seeds]) & (group[seeds] != NONE)
    return shared


def _interests(model: Model, reader: Reader) -> Floats:
    tags = _weighted(model.catalogue.tags.take(reader.seeds), reader)
    interests = _unit(np.bincount(tags.column, tags.value, len(model.catalogue.tag_ids)))
    if reader.taste is None:
        return interests
    return _unit(interests + _unit(reader.taste * model.catalogue.tag_rarity))


def _unit(vector: np.ndarray) -> Floats:
    return np.asarray(vector / (np.linalg.norm(vector) or 1.0))


def _candidates(model: Model, reader: Reader, closeness: np.ndarray, interests: Floats) -> Ints:
    catalogue, tables = model.catalogue, model.likings
    is_open = catalogue.is_listed.astype(bool)
    is_open[reader.known] = False
    close = np.flatnonzero((closeness > 0) & is_open)
    authors, series = catalogue.author[reader.seeds], catalogue.series[reader.seeds]
    related = np.union1d(
        tables.by_author.take(np.unique(authors[authors != NONE]), PER_AUTHOR).column,
        tables.by_series.take(np.unique(series[series != NONE]), PER_SERIES).column,
    )
    related = related[is_open[related]]
    tags = highest(interests, TAGS)
    parts = [
        close[highest(closeness[close], FROM_READERS)],
        related[highest(closeness[related], FROM_AUTHORS_AND_SERIES)],
        tables.by_tag.take(tags[interests[tags] > 0], PER_TAG).column,
        tables.best[is_open[tables.best]][:FROM_BEST],
        reader.proposed,
    ]
    books = np.unique(np.concatenate(parts))
    return np.asarray(books[is_open[books]])


# Reasons


def _explained(
    model: Model, reader: Reader, found: Evidence, book: int, by_source: dict[str, float]
) -> Pick:
    catalogue = model.catalogue
    pk = int(catalogue.ids[book])
    for source in sorted(by_source, key=lambda source: -by_source[source]):
        if by_source[source] < MIN_REASON_SCORE:
            break
        if source == "friends":
            return Pick(pk, source)
        if source == "tags":
            tags = catalogue.tags.take(np.array([book]))
            # If tags were learned to count against a book, it can gain by sharing none.
            if (shared := tags.value * found.interests[tags.column]).max(initial=0) > 0:
                return Pick(pk, source, int(catalogue.tag_ids[tags.column[shared.argmax()]]))
            continue
        # If the series is shared as well as the author, the series is the better reason.
        for link in ("series", "author") if source == "author" else (source,):
            if (scores := _seed_scores(model, reader, found, book, link)).max(initial=0) > 0:
                return Pick(pk, link, int(catalogue.ids[reader.seeds[scores.argmax()]]))
    return _without_seed(model, book)


def _without_seed(model: Model, book: int) -> Pick:
    source = "popularity" if model.likings.count[book] >= 2 else "catalogue"
    return Pick(int(model.catalogue.ids[book]), source)


def _seed_scores(model: Model, reader: Reader, found: Evidence, book: int, link: str) -> Floats:
    """How much each seed adds to the book's score."""
    scores = np.zeros(len(reader.seeds))
    for cells in (found.predicted, found.similar):
        leads_here = cells.column == book
        scores[cells.row[leads_here]] += cells.value[leads_here]
    if link == "readers":
        return scores
    group = model.catalogue.series if link == "series" else model.catalogue.author
    is_shared = (group[reader.seeds] == group[book]) & (group[book] != NONE)
    return np.where(is_shared, reader.strengths + np.maximum(scores, 0), 0)
