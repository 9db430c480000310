"""People you may know: NDCG@10 beside three baselines, and the time a list takes at scale.

`quality` scores on the test split. `validate` scores on later parts of the training split alone,
and is the one to choose settings by.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from io import StringIO
from pathlib import Path

import numpy as np
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from scipy import sparse

from benchmarks.commands import bookhall
from benchmarks.ndcg import mean_ndcg
from benchmarks.site import throwaway_site
from benchmarks.tables import SHARED_DATA, rows_of, write_csv
from benchmarks.timing import spread
from core.redis.client import redis
from project.launcher.servers import PrivateRedis
from project.launcher.service import stop

DATA = SHARED_DATA / "graph"
TIME_SPLITS = [(0.5, 0.63), (0.64, 0.8), (0.8, 1.0)]
MUTUAL = """
    SELECT theirs.followed_id FROM social_follow mine
    JOIN social_follow theirs ON theirs.follower_id = mine.followed_id
    WHERE mine.follower_id = %s GROUP BY theirs.followed_id ORDER BY COUNT(*) DESC LIMIT 10"""

Rows = list[dict[str, str]]
Lists = dict[str, list[str]]


def product_lists(home: Path, train: Rows, names: Iterable[str]) -> Lists:
    from accounts.models import Member
    from social.recommendations import people

    with connection.cursor() as cursor:
        cursor.execute("TRUNCATE social_follow")
    redis().flushall()
    write_csv(home / "follows.csv", train[0], (row.values() for row in train))
    call_command("import_follows", str(home / "follows.csv"), stdout=StringIO())
    return {
        member.username: [one.member.username for one in people.people_for(member, 10)]
        for member in Member.objects.filter(username__in=names)
    }


def baseline_lists(train: Rows, asked: Sequence[str]) -> dict[str, Lists]:
    names = sorted({row[end] for row in train for end in ("follower", "followed")})
    place = {name: at for at, name in enumerate(names)}
    ends = [place[row["follower"]] for row in train], [place[row["followed"]] for row in train]
    shape, starts = (len(names), len(names)), [place[name] for name in asked]
    follows = sparse.csr_array((np.ones(len(train)), ends), shape)
    times = [datetime.fromisoformat(row.get("since", "2000-01-01")).timestamp() for row in train]
    weights = np.sqrt([float(row.get("weight", 1)) for row in train])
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
    methods = {
        "most followed": follows.sum(axis=0),
        "mutual count": (follows[starts] @ follows).toarray(),
        "personalised PageRank": page_rank,
    }
    return {
        method: {
            name: [names[at] for at in np.argsort(-row, kind="stable")[:10]]
            for name, row in zip(asked, np.where(taken, -1, scores), strict=True)
        }
        for method, scores in methods.items()
    }


def score(home: Path, title: str, train: Rows, test: Rows) -> None:
    known = {row[end] for row in train for end in ("follower", "followed")}
    wanted = defaultdict(set)
    for row in test:
        if row["follower"] in known and row["followed"] in known:
            wanted[row["follower"]].add(row["followed"])
    lists = {"Bookhall": product_lists(home, train, wanted), **baseline_lists(train, list(wanted))}
    figures = (f"{method} {mean_ndcg(found, wanted):.3f}" for method, found in lists.items())
    print(f"{title} ({len(wanted)} members): {', '.join(figures)}", flush=True)


def score_each_form(home: Path, train: Rows, test: Rows) -> None:
    score(home, "as given", train, test)
    chance = random.Random(1)
    score(home, "a third of the follows", [row for row in train if chance.random() < 1 / 3], test)
    bare = [{end: row[end] for end in ("follower", "followed")} for row in train]
    chance.shuffle(bare)
    score(home, "no times or weights", bare, test)


def write_large_graph(path: Path, members: int, follows: int) -> None:
    """Everyone follows m0. The rest go half to neighbours, half to the popular, by a power law."""
    chance = np.random.default_rng(1)
    drawn = int(follows * 1.2)
    follower = (members * chance.random(drawn) ** 1.5).astype(int)
    nearby = (follower + chance.integers(-200, 200, drawn)) % members
    followed = np.where(chance.random(drawn) < 0.5, nearby, members ** chance.random(drawn))
    pairs = np.unique(follower * members + followed.astype(int))
    pairs = pairs[(pairs % members != 0) & (pairs % members != pairs // members)]
    pairs = chance.permutation(pairs)[: follows - members + 1]
    pairs = chance.permutation(np.append(pairs, np.arange(1, members) * members))
    with path.open("w") as file:
        file.write("follower,followed,weight,since\n")
        for at, pair in enumerate(pairs.tolist()):
            since = datetime.fromtimestamp(1.6e9 + at * 40, UTC).isoformat()
            file.write(f"m{pair // members},m{pair % members},{1 + at % 5},{since}\n")


def scale(home: Path, members: int, follows: int) -> None:
    from accounts.models import Member
    from core import db
    from social.recommendations import people

    write_large_graph(home / "follows.csv", members, follows)
    cost = bookhall("import_follows", home / "follows.csv", expect="added")
    print(f"import: {cost.seconds:.0f} s, {cost.megabytes} MB", flush=True)
    names = [f"m{number}" for number in [0, *random.Random(1).sample(range(1, members), 499)]]
    asking = list(Member.objects.filter(username__in=names))

    def report(title: str, call: Callable[[Member], object]) -> None:
        median, p95, most = spread(call, asking)
        print(f"{title}: median {median:.1f}, p95 {p95:.1f}, most {most:.0f} ms", flush=True)

    def suggest(member: Member) -> object:
        return people.people_for(member, 10)

    report("just after the import", suggest)
    report("again", suggest)
    report("mutual count in SQL", lambda member: db.fetch(MUTUAL, member.pk))
    redis().flushall()
    report("after Redis is emptied", suggest)
    stop([PrivateRedis(settings.HOME)])
    report("with Redis down", suggest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", nargs="?", choices=["quality", "validate", "scale"])
    parser.add_argument("--data", type=Path, default=DATA, help="with follows-{train,test}.csv")
    parser.add_argument("--members", type=int, default=100_000)
    parser.add_argument("--follows", type=int, default=2_000_000)
    options = parser.parse_args()
    with throwaway_site() as home:
        if options.mode == "scale":
            return scale(home, options.members, options.follows)
        train = list(rows_of(options.data / "follows-train.csv"))
        if options.mode != "validate":
            return score_each_form(home, train, list(rows_of(options.data / "follows-test.csv")))
        train.sort(key=lambda row: row["since"])
        for shares in TIME_SPLITS:
            cut, end = (int(len(train) * share) for share in shares)
            print(f"The first {cut:,} follows, against the next {end - cut:,}")
            score_each_form(home, train[:cut], train[cut:end])


if __name__ == "__main__":
    main()
