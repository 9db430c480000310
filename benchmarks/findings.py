"""How accurate each kind of finding and pattern is, on the real walks of Wikispeedia."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise, starmap, takewhile
from operator import eq
from pathlib import Path
from random import Random

import numpy as np
import polars as pl
from scipy.stats.contingency import crosstab

from analytics.findings import back_outs, detours, mining
from analytics.findings.detours import Link
from analytics.findings.mining import Step
from analytics.findings.sample import Sample
from analytics.reports import findings
from analytics.sessionizer.pipeline import sessionize
from analytics.sessionizer.reducer import BACK_MARK
from analytics.visits.models import Site
from analytics.visits.tables import kind_of
from benchmarks.harness import PUBLIC_DATA, benchmark, has_data, seeded
from benchmarks.sites import throwaway_site

SITE = Site(host="wiki.example")
REMOVED = 50
Walk = list[Step]


@benchmark(shuffles=1)
@throwaway_site()
def accuracy(data: Path = PUBLIC_DATA / "wikispeedia", shuffles: int = 20) -> None:
    """Mines the walks as the sessionizer rebuilds them, and --shuffles sets of aimless ones."""
    if not has_data(data):
        return
    truth = true_walks(data)
    links = set(pl.read_csv(data / "topology" / "links.csv").iter_rows())
    logged = {log: logged_walks(data, log) for log in ("combined", "common")}
    check_back_outs(truth, logged)
    walks = logged["combined"]
    check_removed_links(walks, links)
    check_real_detours(walks, links)
    check_no_pattern(walks, links, shuffles)
    check_sequences(walks[::2], truth[1::2])
    check_rules(walks[::2], truth[1::2])
    check_clusters(walks, truth)


def true_walks(data: Path) -> list[Walk]:
    """Each of a walker's paths but the first branches from the one before, after steps Back."""
    paths = defaultdict(list)
    for visitor, path in pl.read_csv(data / "true-paths.csv.gz").iter_rows():
        paths[int(visitor[1:])].append(path.split("|"))
    walks = []
    for _walker, own in sorted(paths.items()):
        walk = [(page, False) for page in own[0]]
        for before, path in pairwise(own):
            side_by_side = zip(before[:-1], path[:-1], strict=False)
            shared = max(1, len(list(takewhile(bool, starmap(eq, side_by_side)))))
            walk += [(page, True) for page in reversed(before[shared - 1 : -1])]
            walk += [(page, False) for page in path[shared:]]
        walks.append(walk)
    return walks


def logged_walks(data: Path, log: str) -> list[Walk]:
    """As the sessionizer rebuilds them, in the order of `true_walks`."""
    found = sessionize(
        data / f"{log}.log.gz",
        site=SITE.host,
        topology=data / "topology",
        clean="minimal",
    )
    walks: dict[int, Walk] = defaultdict(list)
    for visitor, trail in found.visits.sort("start").select("visitor", "trail").iter_rows():
        walks[int(visitor.rpartition("g")[2])] += [
            (step.removeprefix(BACK_MARK), step.startswith(BACK_MARK)) for step in trail.split("|")
        ]
    return [walk for _walker, walk in sorted(walks.items())]


def sample_of(walks: Sequence[Walk]) -> Sample:
    rows = [(n, *step, not at) for n, walk in enumerate(walks) for at, step in enumerate(walk)]
    steps = pl.DataFrame(rows, ["visit", "page", "is_back", "is_jump"], orient="row")
    pages = steps.select(name=pl.col("page").unique().sort())
    steps = steps.with_columns(visitor="visit", page=pl.col("page").rank("dense") - 1)
    pages = pages.with_columns(kind=kind_of(SITE, pl.col("name")))
    return Sample(SITE, pl.DataFrame({"orders": [0] * len(walks)}), pages, steps, len(walks))


def missing(walks: Sequence[Walk], links: Collection[Link]) -> set[Link]:
    found = detours.find_detours(
        sample_of(walks), lambda asked: {link for link in asked if link in links}
    )
    return {(detour.source, detour.target) for detour in found}


def clicks(walks: Sequence[Walk]) -> Counter[Link]:
    return Counter((a, b) for walk in walks for (a, _), (b, back) in pairwise(walk) if not back)


def check_back_outs(truth: list[Walk], logged: dict[str, list[Walk]]) -> None:
    def pages(walks: list[Walk]) -> set[str]:
        return {found.page for found in back_outs.find_back_outs(sample_of(walks))}

    true = pages(truth)
    print(f"Back-outs: {len(true)} pages by the true Back clicks")
    for log, walks in logged.items():
        found = pages(walks)
        print(f"  {log} log: {len(found)} found, {len(found & true)} of them among those")
    chosen = pages(logged["combined"][::2])
    after = [
        (page in chosen, is_left)
        for walk in truth[1::2]
        for (page, back), (_, is_left) in pairwise([*walk[1:], ("", False)])
        if not back
    ]
    theirs, others = (
        statistics.mean(is_left for is_chosen, is_left in after if is_chosen == wanted)
        for wanted in (True, False)
    )
    print(f"  {len(chosen)} found in half; held-out true rate {theirs:.1%}, others {others:.1%}")


def check_removed_links(walks: list[Walk], links: set[Link]) -> None:
    """Those who clicked a removed link are sent through a page that really joins its ends."""
    chance, used = Random(seeded(0)), clicks(walks)
    onward, opened = defaultdict(list), Counter(page for walk in walks for page, _ in walk)
    for source, target in sorted(links):
        onward[source].append(target)
    already = missing(walks, links)
    print(f"Missing links: {len(already)} in the walks as they are")
    for least, most in ((10, 19), (20, 49), (50, 10**6)):
        ways = {
            (a, b): between
            for (a, b), count in sorted(used.items())
            if least <= count <= most and (a, b) in links
            if (between := [v for v in onward[a] if (v, b) in links and v not in (a, b)])
        }
        removed = set(chance.sample(list(ways), REMOVED))
        rerouted = []
        for walk in walks:
            rerouted.append(new := walk[:1])
            for (a, _), (b, back) in pairwise(walk):
                if (a, b) in removed and not back:
                    open_ways = [v for v in ways[a, b] if not {(a, v), (v, b)} & removed]
                    between = open_ways or ways[a, b]
                    new.append(
                        (chance.choices(between, [1 + opened[v] for v in between])[0], False)
                    )
                new.append((b, back))
        found = missing(rerouted, links - removed) - already
        print(
            f"  {REMOVED} links with {least}+ clicks removed: {len(found & removed)} found again, "
            f"{len(found - removed)} other new findings"
        )


def check_real_detours(walks: list[Walk], links: set[Link]) -> None:
    def taken(half: list[Walk], pairs: set[Link]) -> int:
        return sum(
            (a, b) in pairs
            for walk in half
            for a, b in {
                (page, later)
                for at, (page, _) in enumerate(walk)
                for later, back in walk[at + 2 : at + 1 + detours.MAX_DETOUR_STEPS]
                if not back
            }
        )

    found = missing(walks[::2], links)
    own, held_out = taken(walks[::2], found), taken(walks[1::2], found)
    print(f"  {len(found)} found in half, walked {own} times there and {held_out} held out")


def check_no_pattern(walks: list[Walk], links: set[Link], shuffles: int) -> None:
    """Walkers with no aim: each click is as likely as it really is, and Back equally anywhere."""
    onward = defaultdict(list)
    for source, target in clicks(walks).elements():
        onward[source].append(target)
    alarms = 0
    for seed in range(shuffles):
        chance, aimless = Random(seeded(seed)), []
        for walk in walks:
            path, new = [walk[0][0]], walk[:1]
            while len(new) < len(walk):
                if len(path) > 1 and chance.random() < 0.1:
                    path.pop()
                    new.append((path[-1], True))
                elif onward[path[-1]]:
                    path.append(chance.choice(onward[path[-1]]))
                    new.append((path[-1], False))
                else:
                    break
            aimless.append(new)
        alarms += len(back_outs.find_back_outs(sample_of(aimless))) + len(missing(aimless, links))
    print(f"No pattern: {alarms} findings in {shuffles} sets of aimless walks")


def check_sequences(mined: list[Walk], held_out: list[Walk]) -> None:
    counts = Counter(
        run
        for walk in held_out
        for run in {
            tuple(walk[at : at + length])
            for length in range(2, mining.MAX_LENGTH + 1)
            for at in range(len(walk) - length + 1)
        }
    )
    top = mining.find_sequences(sample_of(mined))[:100]
    shared = {found.steps for found in top} & {run for run, _ in counts.most_common(100)}
    ratio = statistics.median(counts[found.steps] / found.visits for found in top)
    print(f"Sequences: {len(shared)} of the top 100 are so held out; median count ×{ratio:.2f}")


def check_rules(mined: list[Walk], held_out: list[Walk]) -> None:
    visits = defaultdict(set)
    for number, walk in enumerate(held_out):
        for page, _ in walk:
            visits[page].add(number)
    found = mining.find_rules(sample_of(mined))
    for some in (found[:100], found):
        supports, errors, lifted = [], [], 0
        for rule in some:
            given = set.intersection(*(visits[page] for page in rule.given))
            both = len(given & visits[rule.then])
            confidence = both / max(len(given), 1)
            supports.append(both / len(held_out) / rule.support)
            errors.append(abs(confidence - rule.confidence))
            lifted += confidence > mining.MIN_LIFT * len(visits[rule.then]) / len(held_out)
        print(
            f"Rules, first {len(some)}: held out, {lifted / len(some):.1%} keep their lift; median "
            f"support ×{statistics.median(supports):.2f}, "
            f"confidence off by {statistics.median(errors):.3f}"
        )


def check_clusters(walks: list[Walk], truth: list[Walk]) -> None:
    def labels(some: list[Walk]) -> list[int]:
        found = np.zeros(len(some), int)
        for label, group in enumerate(mining.find_clusters(sample_of(some))):
            found[group.members] = label
        return list(found)

    print("Groups:")
    for group in mining.find_clusters(sample_of(walks)):
        print(f"  {group.visits:6,}  {findings.describe_group(group)}")
    ours = labels(walks)
    print(f"  adjusted Rand index with the true walks' groups: {rand(ours, labels(truth)):.2f}")
    halves = [rand(ours[half::2], labels(walks[half::2])) for half in (0, 1)]
    print(f"  and with each half's own: {halves[0]:.2f}, {halves[1]:.2f}")


def rand(ours: list[int], theirs: list[int]) -> float:
    table = crosstab(ours, theirs).count
    both, rows, columns, whole = (
        float(np.sum(counts * (counts - 1) / 2))
        for counts in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    expected = rows * columns / whole
    return (both - expected) / ((rows + columns) / 2 - expected)
