"""Books for you, and people you may know: their quality beside baselines, and their speed."""

import random
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from math import log2
from pathlib import Path
from statistics import fmean

import numpy as np
from django.conf import settings
from scipy import linalg, sparse

from accounts.models import Member
from benchmarks.harness import (
    PUBLIC_DATA,
    ROOT,
    at_most,
    benchmark,
    bookhall,
    has_data,
    measure,
    row,
    rows_of,
    seconds,
    seeded,
    spread,
    table,
    target,
    write_csv,
)
from benchmarks.made_up_shop import pairs, write_catalogue, write_follows
from benchmarks.sites import command, execute, throwaway_site
from core import db
from core.batches import grouped
from core.redis.client import redis
from project.launcher.servers import PrivateRedis
from project.launcher.service import stop
from social.recommendations.books import books_for
from social.recommendations.people import people_for
from social.recommendations.people_training import refresh_blend
from social.recommendations.training import refresh_model

TOP = 10
SAMPLE = 500
LIST_MS, TRAINING_SECONDS, TRAINING_MB, BOOKS_NDCG = 20, 600, 4096, 0.28
EASE_RIDGE = 50
TIME_SPLITS = [(0.5, 0.63), (0.64, 0.8), (0.8, 1.0)]
# The peers: what readers of the member's books liked most, and whom their follows follow most.
ALSO_LIKED = """
    SELECT theirs.book_id FROM social_entry mine
    JOIN social_entry shared ON shared.book_id = mine.book_id
    JOIN social_entry theirs ON theirs.member_id = shared.member_id
    WHERE mine.member_id = %s GROUP BY theirs.book_id ORDER BY COUNT(*) DESC LIMIT 10"""
MUTUAL = """
    SELECT theirs.followed_id FROM social_follow mine
    JOIN social_follow theirs ON theirs.follower_id = mine.followed_id
    WHERE mine.follower_id = %s GROUP BY theirs.followed_id ORDER BY COUNT(*) DESC LIMIT 10"""

Likes = list[tuple[str, str]]
Rows = list[dict[str, str]]
Lists = dict[str, list[str]]


# Speed


@benchmark(size=300, likes=2000)
@throwaway_site()
def speed(size: int = 100_000, likes: int = 2_000_000) -> None:
    """Trains and asks for lists, with --size books and members, and as many follows as likes."""
    liked = ((f"m{member}", f"b{book + 1}") for member, book in pairs(size, likes, seed=1))
    files = {
        "import_books": write_catalogue("books.csv", size),
        "import_likes": write_csv("likes.csv", ["member", "sku"], liked),
        "import_follows": write_follows("follows.csv", size, likes),
    }
    table("Work", "Seconds", "MB", "Target")
    for name, file in files.items():
        row(name, seconds(partial(command, name, file)), None, None)
    train = f"from {refresh_model.__module__} import {refresh_model.__name__} as train; train()"
    taken, megabytes = measure(sys.executable, ROOT / "manage.py", "shell", "-v0", "-c", train)
    limits = at_most(taken, TRAINING_SECONDS, "s"), at_most(megabytes, TRAINING_MB, "MB")
    row("Training", taken, megabytes, "; ".join(limits))

    ids = list(Member.objects.values_list("pk", flat=True))
    members = list(Member.objects.filter(pk__in=sample(ids, seed=0)))
    peer = spread(lambda member: db.fetch(ALSO_LIKED, member.pk), members[:20])
    table("A list of ten", "Median, ms", "p95, ms", "Times SQL's speed", "Target")
    row("books, in SQL alone", peer.median, peer.p95, 1.0, None)
    for call in ("first", "second"):
        books = spread(lambda member: books_for(member, TOP), members)
        people = spread(lambda member: people_for(member, TOP), members)
        for name, times, ratio in (
            ("books", books, peer.median / books.median),
            ("people", people, None),
        ):
            verdict = at_most(times.p95, LIST_MS, "ms") if call == "second" else None
            row(f"{name}, {call} call", times.median, times.p95, ratio, verdict)


def sample(numbers: Sequence[int], seed: int) -> list[int]:
    return random.Random(seeded(seed)).sample(numbers, min(SAMPLE, len(numbers)))


@benchmark(members=50, follows=300)
@throwaway_site()
def people_scale(members: int = 100_000, follows: int = 2_000_000) -> None:
    """Times lists of people in a community where everyone follows one member."""
    header = ["follower", "followed", "weight", "since"]
    file = write_csv("follows.csv", header, star_graph(members, follows))
    cost = bookhall("import_follows", file, expect="added")
    print(f"The import takes {cost.seconds:.0f} s and {cost.megabytes} MB.")
    names = [f"m{number}" for number in [0, *sample(range(1, members), seed=1)]]
    asking = list(Member.objects.filter(username__in=names))
    suggest = partial(people_for, limit=TOP)

    def show(title: str, call: Callable[[Member], object] = suggest) -> None:
        times = spread(call, asking)
        row(title, times.median, times.p95, times.most)

    table("A list of ten", "Median, ms", "p95, ms", "Slowest, ms")
    show("just after the import")
    show("again")
    show("mutual count in SQL", lambda member: db.fetch(MUTUAL, member.pk))
    redis().flushall()
    show("after Redis is emptied")
    stop([PrivateRedis(settings.HOME)])
    show("with Redis down")


def star_graph(members: int, follows: int) -> Iterator[list[object]]:
    """Everyone follows m0. The rest go half to neighbours, half to the popular, by a power law."""
    chance = np.random.default_rng(seeded(1))
    drawn = int(follows * 1.2)
    follower = (members * chance.random(drawn) ** 1.5).astype(int)
    nearby = (follower + chance.integers(-200, 200, drawn)) % members
    followed = np.where(chance.random(drawn) < 0.5, nearby, members ** chance.random(drawn))
    edges = np.unique(follower * members + followed.astype(int))
    edges = edges[(edges % members != 0) & (edges % members != edges // members)]
    edges = chance.permutation(edges)[: follows - members + 1]
    edges = chance.permutation(np.append(edges, np.arange(1, members) * members))
    for at, edge in enumerate(edges.tolist()):
        since = datetime.fromtimestamp(1.6e9 + at * 40, UTC).isoformat()
        yield [f"m{edge // members}", f"m{edge % members}", 1 + at % 5, since]


# Quality


def mean_ndcg(lists: Mapping[str, Sequence[str]], wanted: Mapping[str, set[str]]) -> float:
    """NDCG@10 over everyone in `wanted`. Whoever has no list scores 0."""
    gains = [1 / log2(rank + 2) for rank in range(TOP)]
    return fmean(
        sum(gain for gain, item in zip(gains, lists.get(member, ()), strict=False) if item in items)
        / sum(gains[: len(items)])
        for member, items in wanted.items()
    )


@benchmark(shares=[0.01])
@throwaway_site()
def books_quality(
    data: Path = PUBLIC_DATA / "books",
    shares: Sequence[float] = (0.1, 0.25, 1.0),
    validate: bool = False,
) -> None:
    """Scores `recommend books`, trained on each share of likes-train.csv, on likes-test.csv.

    --validate scores on a fifth of the training likes instead, to choose settings by.
    """
    if not has_data(data):
        return
    train, test = read_likes(data / "likes-train.csv"), read_likes(data / "likes-test.csv")
    random.Random(seeded(0)).shuffle(train)
    if validate:
        test, train = train[: len(train) // 5], train[len(train) // 5 :]
    wanted = {member: set(skus) for member, skus in grouped(test).items()}
    command("import_books", data / "catalogue.csv")
    table("Likes", "Bookhall", "Most popular", "Cosine neighbours", "EASE", "Target")
    for share in sorted(shares):  # Each adds to the likes of the one before.
        some = train[: round(share * len(train))]
        command("import_likes", write_csv("likes.csv", ["member", "sku"], some))
        command("recommend", "books", top=TOP, out=Path("lists.csv"))
        ours = mean_ndcg(grouped(read_likes(Path("lists.csv"), "item")), wanted)
        has_target = share == 1 and not validate
        verdict = target(ours >= BOOKS_NDCG, f"≥ {BOOKS_NDCG}") if has_target else None
        row(len(some), ours, *(mean_ndcg(lists, wanted) for lists in book_baselines(some)), verdict)


def read_likes(file: Path, item: str = "sku") -> Likes:
    return [(like["member"], like[item]) for like in rows_of(file)]


def book_baselines(train: Likes) -> Iterator[Lists]:
    """Most popular, cosine neighbours and EASE."""
    members, who = np.unique([member for member, _sku in train], return_inverse=True)
    skus, what = np.unique([sku for _member, sku in train], return_inverse=True)
    likes = sparse.csr_array((np.ones(len(train), np.float32), (who, what)))

    def lists(scores: np.ndarray) -> Lists:
        scores[who, what] = -np.inf
        best = skus[np.argsort(-scores, axis=1)[:, :TOP]]
        return dict(zip(members.tolist(), best.tolist(), strict=True))

    gram = (likes.T @ likes).toarray()
    count = gram.diagonal().copy()
    yield lists(np.tile(count, (len(members), 1)))
    cosine = gram / np.sqrt(np.outer(count, count))
    np.fill_diagonal(cosine, 0)
    yield lists(likes @ cosine)
    np.fill_diagonal(gram, count + EASE_RIDGE)
    inverse = linalg.inv(gram, overwrite_a=True)
    yield lists(likes @ (inverse / -inverse.diagonal()))


@benchmark(follows=500)
@throwaway_site()
def people_quality(
    data: Path = PUBLIC_DATA / "graph", follows: int = 0, validate: bool = False
) -> None:
    """Scores lists of people, trained on follows-train.csv, on follows-test.csv.

    --validate scores on later parts of the training follows instead, to choose settings by.
    --follows keeps only that many of the latest training follows.
    """
    if not has_data(data):
        return
    train = list(rows_of(data / "follows-train.csv"))[-follows:]
    splits = [(train, list(rows_of(data / "follows-test.csv")))]
    if validate:
        train.sort(key=lambda follow: follow["since"])
        cuts = [(int(len(train) * cut), int(len(train) * end)) for cut, end in TIME_SPLITS]
        splits = [(train[:cut], train[cut:end]) for cut, end in cuts]
    for train, test in splits:
        chance = random.Random(seeded(1))
        third = [follow for follow in train if chance.random() < 1 / 3]
        bare = [{end: follow[end] for end in ("follower", "followed")} for follow in train]
        chance.shuffle(bare)
        title = f"{len(train):,} follows, against the next {len(test):,}"
        table(title, "Members", "Bookhall", "Most followed", "Mutual count", "PageRank")
        for name, form in (("as given", train), ("a third", third), ("no times or weights", bare)):
            wanted = new_follows(form, test)
            methods = [our_people(form, wanted), *people_baselines(form, list(wanted))]
            row(name, len(wanted), *(mean_ndcg(lists, wanted) for lists in methods))


def new_follows(train: Rows, test: Rows) -> dict[str, set[str]]:
    """Only those between members who are in the training follows."""
    known = {follow[end] for follow in train for end in ("follower", "followed")}
    edges = [(follow["follower"], follow["followed"]) for follow in test]
    return {name: set(ends) for name, ends in grouped(filter(known.issuperset, edges)).items()}


def our_people(train: Rows, names: Iterable[str]) -> Lists:
    execute("TRUNCATE social_follow")
    redis().flushall()
    command("import_follows", write_csv("follows.csv", train[0], (f.values() for f in train)))
    refresh_blend()
    return {
        member.username: [person.member.username for person in people_for(member, TOP)]
        for member in Member.objects.filter(username__in=names)
    }


def people_baselines(train: Rows, asked: Sequence[str]) -> Iterator[Lists]:
    """Most followed, mutual count, and a four-step PageRank in which recent edges weigh more."""
    names = sorted({edge[end] for edge in train for end in ("follower", "followed")})
    place = {name: at for at, name in enumerate(names)}
    ends = [place[edge["follower"]] for edge in train], [place[edge["followed"]] for edge in train]
    shape, starts = (len(names), len(names)), [place[name] for name in asked]
    follows = sparse.csr_array((np.ones(len(train)), ends), shape)
    times = [datetime.fromisoformat(edge.get("since", "2000-01-01")).timestamp() for edge in train]
    weights = np.sqrt([float(edge.get("weight", 1)) for edge in train])
    faded = weights * 2 ** ((np.array(times) - max(times)) / (120 * 86400))
    both_ways = sparse.csr_array((faded, ends), shape)
    both_ways += both_ways.T
    step = sparse.diags_array(1 / both_ways.sum(axis=1)) @ both_ways
    walkers = step[starts].toarray()
    page_rank = walkers.copy()
    for _step in range(3):
        walkers = 0.7 * walkers @ step
        page_rank += walkers
    taken = follows[starts].toarray() > 0
    taken[np.arange(len(starts)), starts] = True
    for scores in (follows.sum(axis=0), (follows[starts] @ follows).toarray(), page_rank):
        yield {
            name: [names[at] for at in np.argsort(-own, kind="stable")[:TOP]]
            for name, own in zip(asked, np.where(taken, -1, scores), strict=True)
        }
