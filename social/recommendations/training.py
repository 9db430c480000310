"""Trains the model of books from the catalogue and the public likes. Importing this loads SciPy."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from django.conf import settings
from django.db.models import Count, Exists, Max, Min, OuterRef, Q, QuerySet, Sum
from django.utils import timezone
from scipy import linalg, sparse

from accounts.models import Member
from core.files import locked
from shop.catalogue.models import Book, Credit, Tagging
from social.recommendations.fitting import fit_blend
from social.recommendations.ranking import DEFAULT_BLEND, Reader, gather
from social.recommendations.store import (
    NONE,
    Catalogue,
    Floats,
    Ints,
    LikeTables,
    Model,
    Rows,
    current_model,
    highest,
    positions,
    save_model,
)
from social.shelves.models import LIKED, Audience, Entry
from social.shelves.queries import PUBLIC

# After training, beat waits this many times as long as it took, so a large shop is not kept busy.
PAUSE_FACTOR = 10

IDS_AT_A_TIME = 200_000
# The work grows with the square of one member's likes, so only their latest count.
LIKES_PER_MEMBER = 1000

# EASE (Steck 2019) inverts a dense matrix, so it is bounded to this many books: 400 MB.
MAX_EASE_BOOKS = 10_000
RIDGE = 100
MAX_PREDICTED = 150
MAX_SIMILAR = 60
MAX_ALSO_LIKED = 18
# Added to a book's likes, so that one shared reader of two rare books is no perfect match.
SHRINKAGE = 5
# A like counts for less when its member likes everything.
BUSY_MEMBER_POWER = -0.3
BOOKS_AT_A_TIME = 250
MAX_BEST = 2000

Found = tuple[int, Ints, Floats]

BLEND_MEMBERS = 4000
HIDDEN_SHARE = 0.2
MIN_HIDDEN = 200
MAX_SEEDS = 300


def refresh_model() -> None:
    with locked(settings.MODEL_FOLDER / "lock"):
        _build(_fingerprint())


def refresh_if_due() -> bool:
    with locked(settings.MODEL_FOLDER / "lock", wait=False) as is_held:
        last = _last_build()
        if not is_held or time.time() < float(last.get("rests_until", 0)):
            return False
        if (fingerprint := _fingerprint()) == last.get("fingerprint"):
            return False
        _build(fingerprint)
        return True


def _build(fingerprint: str) -> None:
    began = time.monotonic()
    catalogue = read_catalogue()
    likes = read_likes(catalogue)
    blend = learn_blend(catalogue, likes)
    save_model(Model(catalogue, learn_neighbours(catalogue, likes), blend))
    rests_until = time.time() + PAUSE_FACTOR * (time.monotonic() - began)
    build = {"fingerprint": fingerprint, "rests_until": rests_until}
    (settings.MODEL_FOLDER / "last-build.json").write_text(json.dumps(build))


def _last_build() -> dict[str, str | float]:
    with suppress(OSError, ValueError):
        if current_model():
            return dict(json.loads((settings.MODEL_FOLDER / "last-build.json").read_text()))
    return {}


def _fingerprint() -> str:
    """Changes when the training data does, and daily in case it misses a change."""
    # A new member with no likes is no reason to train again.
    is_waiting = Q(Exists(Entry.objects.filter(LIKED, member=OuterRef("pk"))), is_confirmed=False)
    hidden = Member.objects.filter(Q(is_private=True) | Q(is_active=False) | is_waiting)
    return repr(
        [
            timezone.localdate(),
            Entry.objects.filter(LIKED, audience=Audience.EVERYONE).aggregate(Sum("pk")),
            Book.objects.aggregate(
                Count("pk"), Max("saved_at"), listed=Sum("pk", filter=Q(is_listed=True))
            ),
            hidden.aggregate(Sum("pk")),
        ]
    )


# Reading SQL into arrays


def read_catalogue() -> Catalogue:
    books = _numbers(
        Book.objects.all(), "pk", "is_listed", "popularity", "series", "series_position"
    )
    ids = books[0].astype(np.int64)
    credited, authors = _by_book(ids, Credit.objects.filter(position=0), "author")
    author = np.full(len(ids), np.nan)
    author[credited] = authors
    tagged, tags = _by_book(ids, Tagging.objects.all(), "tag")
    tag_ids, tag, uses = np.unique(tags, return_inverse=True, return_counts=True)
    rarity = np.log((len(ids) + 1) / uses)
    length = np.sqrt(np.bincount(tagged, rarity[tag] ** 2, len(ids)))
    return Catalogue(
        ids=ids,
        is_listed=books[1].astype(np.int8),
        popularity=books[2],
        author=_numbered(author),
        series=_numbered(books[3]),
        series_position=books[4],
        tag_ids=tag_ids,
        tag_rarity=rarity,
        tags=Rows.of(len(ids), tagged, tag, rarity[tag] / length[tagged]),
    )


def read_likes(catalogue: Catalogue) -> sparse.csr_array:
    """The public likes, with a row for each member who has any and a column for each book."""
    book, members = _by_book(catalogue.ids, Entry.objects.filter(LIKED, PUBLIC), "member")
    member_ids, member = np.unique(members, return_inverse=True)
    recency = np.arange(len(book), dtype=np.float64)
    liked = Rows.of(len(member_ids), member, book, recency)
    kept = liked.take(np.arange(len(member_ids)), LIKES_PER_MEMBER)
    coordinates = kept.row.astype(np.int32), kept.column
    shape = len(member_ids), len(catalogue.ids)
    return sparse.csr_array((np.ones(len(kept.row), np.float32), coordinates), shape)


def _by_book(ids: Ints, rows: QuerySet[Any], field: str) -> tuple[Ints, Ints]:
    """Leaves out the books that were added after `ids` was read."""
    books, values = _numbers(rows, "book", field).astype(np.int64)
    found = positions(ids, books)
    return found[found >= 0], values[found >= 0]


def _numbers(rows: QuerySet[Any], *fields: str) -> Floats:
    """An array for each field, in the order of ids. NULL is NaN."""
    ends = rows.model.objects.aggregate(first=Min("pk"), last=Max("pk"))
    parts = []
    for start in range(ends["first"] or 1, (ends["last"] or 1) + 1, IDS_AT_A_TIME):
        part = rows.filter(pk__range=(start, start + IDS_AT_A_TIME - 1)).order_by("pk")
        parts.append(np.array(part.values_list(*fields), np.float64).reshape(-1, len(fields)))
    return np.concatenate(parts).T.copy()


def _numbered(ids: Floats) -> Ints:
    return np.where(np.isnan(ids), NONE, np.unique(ids, return_inverse=True)[1]).astype(np.int32)


# Which books go together


def learn_neighbours(catalogue: Catalogue, likes: sparse.csr_array) -> LikeTables:
    books = len(catalogue.ids)
    count = np.bincount(likes.indices, minlength=books).astype(np.float32)
    given = np.maximum(np.diff(likes.indptr), 1)
    member_weights = (given / (given.mean() if len(given) else 1)) ** BUSY_MEMBER_POWER
    weighted = sparse.csr_array(likes.multiply(member_weights[:, None].astype(np.float32)))
    # Likes first, then views, then the newest.
    rank = np.lexsort((catalogue.ids, catalogue.popularity, count)).argsort().astype(np.float64)
    listed = np.flatnonzero(catalogue.is_listed)
    author, tagged = catalogue.author, catalogue.tags.take(listed)
    author_count = np.bincount(author - NONE, count)[author - NONE]
    return LikeTables(
        count=count,
        author_count=np.where(author == NONE, count, author_count),
        predicted=_rows(books, _predicted(likes, weighted, count)),
        similar=_rows(books, _similar(likes, weighted, count, MAX_SIMILAR, shared=0)),
        # Two shared readers are needed, since one would only reveal that reader's shelf.
        also_liked=_rows(books, _similar(likes, likes, count, MAX_ALSO_LIKED, shared=2)),
        best=listed[np.argsort(-rank[listed])][:MAX_BEST],
        by_author=_grouped(author, listed, rank),
        by_series=_grouped(catalogue.series, listed, rank),
        by_tag=Rows.of(
            len(catalogue.tag_ids), tagged.column, listed[tagged.row], rank[listed[tagged.row]]
        ),
    )


def _predicted(
    likes: sparse.csr_array, weighted: sparse.csr_array, count: Floats
) -> Iterator[Found]:
    head = np.sort(highest(count, MAX_EASE_BOOKS))
    head = head[count[head] >= 2]
    if not len(head):
        return
    gram = np.empty((len(head), len(head)), np.float32)
    for start, block in _shared_readers(likes[:, head], weighted[:, head]):
        block.toarray(out=gram[start : start + BOOKS_AT_A_TIME])
    gram[np.diag_indices_from(gram)] += RIDGE
    inverse = linalg.inv(gram.T, overwrite_a=True, check_finite=False).T
    scale = -1 / inverse.diagonal()
    for position, book in enumerate(head):
        weights = inverse[position] * scale
        weights[position] = 0
        kept = highest(np.abs(weights), MAX_PREDICTED)
        kept = kept[weights[kept] != 0]
        yield book, head[kept], weights[kept]


def _similar(
    likes: sparse.csr_array, weighted: sparse.csr_array, count: Floats, limit: int, shared: int
) -> Iterator[Found]:
    scale = (count + SHRINKAGE) ** -0.5
    for start, block in _shared_readers(likes, weighted):
        for row in np.flatnonzero(np.diff(block.indptr)):
            book, cells = int(start + row), slice(*block.indptr[row : row + 2])
            others, readers = block.indices[cells], block.data[cells]
            wanted = (others != book) & (readers >= shared)
            others = others[wanted]
            cosines = readers[wanted] * scale[others] * scale[book]
            kept = highest(cosines, limit)
            yield book, others[kept], cosines[kept]


def _shared_readers(
    likes: sparse.csr_array, weighted: sparse.csr_array
) -> Iterator[tuple[int, sparse.csr_array]]:
    readers = likes.T.tocsr()
    for start in range(0, readers.shape[0], BOOKS_AT_A_TIME):
        yield start, readers[start : start + BOOKS_AT_A_TIME] @ weighted


def _rows(count: int, found: Iterable[Found]) -> Rows:
    nothing: Found = 0, np.empty(0, np.int32), np.empty(0, np.float32)
    books, columns, values = zip(nothing, *found, strict=True)
    row = np.repeat(np.array(books, np.int32), [len(column) for column in columns])
    return Rows.of(count, row, np.concatenate(columns), np.concatenate(values))


def _grouped(group: Ints, listed: Ints, rank: Floats) -> Rows:
    books = listed[group[listed] != NONE]
    return Rows.of(group.max(initial=NONE) + 1, group[books], books, rank[books])


# How much each signal counts


def learn_blend(catalogue: Catalogue, likes: sparse.csr_array) -> Floats:
    """Hides some likes, and fits the weights that best find them again."""
    random = np.random.default_rng(0)
    members = random.permutation(np.flatnonzero(np.diff(likes.indptr) >= 2))[:BLEND_MEMBERS]
    cells = likes.tocoo()
    is_hidden = np.isin(cells.row, members) & (random.random(cells.nnz) < HIDDEN_SHARE)
    if is_hidden.sum() < MIN_HIDDEN:
        return DEFAULT_BLEND
    shown, hidden = (_only(cells, kept) for kept in (~is_hidden, is_hidden))
    model = Model(catalogue, learn_neighbours(catalogue, shown), DEFAULT_BLEND)
    lists, answers = [], []
    for member in members:
        seeds, wanted = (
            rows.indices[slice(*rows.indptr[member : member + 2])] for rows in (shown, hidden)
        )
        if len(seeds) and len(wanted):
            some = seeds[:MAX_SEEDS]
            found = gather(model, Reader(some, np.ones(len(some)), known=seeds))
            if (is_right := np.isin(found.books, wanted)).any():
                lists.append(found.signals)
                answers.append(is_right / np.sqrt(is_right.sum()))  # No busy member decides alone.
    return fit_blend(lists, answers, DEFAULT_BLEND)


def _only(cells: sparse.coo_array, kept: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((cells.data[kept], (cells.row[kept], cells.col[kept])), cells.shape)
