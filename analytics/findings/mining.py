"""Three kinds of pattern in a sample of visits: sequences, association rules and clusters."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster import vq

from analytics.findings import significance
from analytics.findings.back_outs import EXAMPLES
from analytics.findings.sample import Sample

MIN_VISITS = 5  # For a sequence or a rule.

# Sequences
MAX_LENGTH = 6
MAX_OF_A_LENGTH = 1000
CONTAINED_SHARE = 0.95

# Rules
MAX_PAGES, MAX_PAIRS = 1000, 500  # The commonest are tried on a rule's left.
MIN_CONFIDENCE = 0.1
MIN_LIFT = 1.5

# Clusters
MIN_VISITS_TO_CLUSTER = 30
MAX_GROUPS = 8
MIN_GAIN = 0.04  # The share of all variance that one more group must explain.
FITTED_VISITS, RESTARTS = 2000, 4
MAX_PLACES, MIN_PLACE_SHARE, MIN_PAGE_SHARE = 20, 0.01, 0.05
LEAST_SPREAD = 0.2
LONG_VISIT = 20  # Pages. Longer visits count as this long.

Matrix = NDArray[np.float64]

Step = tuple[str, bool]  # A page, and whether it was reached by Back.


@dataclass(frozen=True)
class Sequence:
    """Steps in a row that many visits share."""

    steps: tuple[Step, ...]
    visits: int
    example: int


def find_sequences(sample: Sample) -> list[Sequence]:
    """Commonest first, without those that nearly always occur inside one longer sequence."""
    names = sample.pages["name"].to_list()
    tokens = sample.steps.select(pl.col("page").cast(pl.Int64) * 2 + pl.col("is_back")).to_series()
    goes_on = ~sample.steps["is_jump"].shift(-1, fill_value=True)
    # Each row is a place where a frequent sequence ends. Only those are extended, as in Apriori.
    ends = sample.steps.select("visit", sequence=tokens).with_row_index("row")
    found: dict[tuple[int, ...], tuple[int, int]] = {}
    for length in range(2, MAX_LENGTH + 1):
        ends = ends.filter(goes_on.gather(ends["row"])).with_columns(pl.col("row") + 1)
        longer = pl.col("sequence") * 2**32 + tokens.gather(ends["row"])
        ends = ends.with_columns(key=longer)
        frequent = (
            ends.unique(["key", "visit"])
            .group_by("key")
            .agg(pl.max("row"), visits=pl.len(), example=pl.max("visit"))
            .filter(pl.col("visits") >= MIN_VISITS)
            .sort("visits", "key", descending=[True, False])
            .head(MAX_OF_A_LENGTH)
        )
        for _key, row, visits, example in frequent.iter_rows():
            found[tuple(tokens[row - length + 1 : row + 1])] = visits, example
        numbered = frequent.select("key", sequence=pl.int_range(pl.len()))
        ends = ends.drop("sequence").join(numbered, "key")
    inside = {
        part
        for whole, (visits, _example) in found.items()
        for part in (whole[1:], whole[:-1])
        if part in found and visits >= CONTAINED_SHARE * found[part][0]
    }
    closed = [
        Sequence(tuple((names[token // 2], bool(token % 2)) for token in steps), *counts)
        for steps, counts in found.items()
        if steps not in inside
    ]
    return sorted(closed, key=lambda sequence: (-sequence.visits, sequence.steps))


@dataclass(frozen=True)
class Rule:
    """Visits that open the `given` pages also open `then`, in any order."""

    given: tuple[str, ...]
    then: str
    visits: int
    support: float
    confidence: float
    lift: float


def find_rules(sample: Sample, kind: str | None = None) -> list[Rule]:
    """Rules among the pages of one kind, or of all, ranked by their visits beyond chance."""
    baskets, names = _baskets(sample, kind)
    total = sample.visits.height
    if len(names) < 2:
        return []
    alone = baskets.sum(axis=0)
    together = (baskets.T @ baskets).toarray()
    np.fill_diagonal(together, 0)
    confidence = together / alone[:, None]

    first, second = np.nonzero(np.triu(together) >= MIN_VISITS)
    commonest = np.argsort(-together[first, second], kind="stable")[:MAX_PAIRS]
    first, second = first[commonest], second[commonest]
    threes = (baskets[:, first].multiply(baskets[:, second]).T @ baskets).toarray()
    for own in (first, second):
        threes[np.arange(len(own)), own] = 0

    givens: list[tuple[str, ...]] = [(name,) for name in names]
    givens += [(names[a], names[b]) for a, b in zip(first, second, strict=True)]
    counts, trials = np.vstack([together, threes]), np.append(alone, together[first, second])
    usual = alone / total
    # A second page on the left must tell more than either page does alone.
    by_either = np.maximum(np.maximum(confidence[first], confidence[second]), usual)
    to_beat = np.vstack([np.broadcast_to(usual, together.shape), by_either])
    least = np.maximum(MIN_LIFT * to_beat, MIN_CONFIDENCE) * trials[:, None]
    left, right = np.nonzero((counts >= MIN_VISITS) & (counts >= least))
    p_values = significance.p_value(
        counts[left, right], trials[left], to_beat[left, right], counts.size
    )
    is_real = p_values <= significance.SIGNIFICANCE_LEVEL
    rules = []
    for given, then in zip(left[is_real], right[is_real], strict=True):
        both = int(counts[given, then])
        share = both / int(trials[given])
        lift = share / float(usual[then])
        rules.append(Rule(givens[given], names[then], both, both / total, share, lift))
    return sorted(rules, key=_rank)


def _rank(rule: Rule) -> tuple[float, float]:
    return -round(rule.visits * (1 - 1 / rule.lift), 6), -rule.confidence


def _baskets(sample: Sample, kind: str | None) -> tuple[sparse.csc_array, list[str]]:
    """A row for each visit and a column for each common page, and the columns' names."""
    opened = sample.steps.select("visit", "page").unique()
    if kind:
        opened = opened.filter(sample.pages["kind"].gather(opened["page"]) == kind)
    common = opened.group_by("page").len().filter(pl.col("len") >= MIN_VISITS)
    common = common.sort("len", "page", descending=[True, False]).head(MAX_PAGES).sort("page")
    cells = opened.join(common.with_row_index("column"), "page")
    baskets = sparse.csc_array(
        (np.ones(cells.height, np.int32), (cells["visit"], cells["column"])),
        shape=(sample.visits.height, common.height),
    )
    return baskets, sample.pages["name"].gather(common["page"]).to_list()


@dataclass(frozen=True)
class Cluster:
    """Visits that are alike in where they went, in their length and in their use of Back."""

    members: NDArray[np.intp]
    places: dict[str, float]  # Kinds of page, or single pages: the share of visits that went there.
    pages: int  # The median.
    went_back: int
    orders: int
    examples: list[int]  # The nearest to its centre.

    @property
    def visits(self) -> int:
        return len(self.members)


def find_clusters(sample: Sample) -> list[Cluster]:
    """Largest first."""
    if sample.visits.height < MIN_VISITS_TO_CLUSTER:
        return []
    places, went = _places(sample)
    visit, is_back = (sample.steps[column].to_numpy() for column in ("visit", "is_back"))
    pages, backs = (np.bincount(visit[rows], minlength=len(went)) for rows in (~is_back, is_back))
    length = np.log(pages.clip(1, LONG_VISIT)) / np.log(LONG_VISIT)
    marks = np.column_stack([went, backs > 0])
    # Scaled, so that something few visits do, such as buying, can still set them apart.
    features = np.column_stack([marks / marks.std(axis=0).clip(LEAST_SPREAD), 2 * length])
    labels, distances = vq.vq(features, _centres(features))
    orders = sample.visits["orders"].to_numpy()
    clusters = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        nearest = members[np.lexsort((-members, distances[members].round(6)))[:EXAMPLES]]
        clusters.append(
            Cluster(
                members,
                dict(zip(places, went[members].mean(axis=0).tolist(), strict=True)),
                round(float(np.median(pages[members]))),
                int(np.count_nonzero(backs[members])),
                int(orders[members].sum()),
                nearest.tolist(),
            )
        )
    return sorted(clusters, key=lambda cluster: -cluster.visits)


def _places(sample: Sample) -> tuple[list[str], Matrix]:
    """The common places, and whether each visit went to each."""
    total, steps = sample.visits.height, sample.steps
    opened = steps.select("visit", place=sample.pages["kind"].gather(steps["page"])).unique()
    if not sample.site.is_own:
        # Its folders may say little, so a much-opened page is a place too.
        pages = steps.select("visit", "page").unique()
        pages = pages.filter(pl.len().over("page") >= MIN_PAGE_SHARE * total)
        named = pages.select("visit", place=sample.pages["name"].gather(pages["page"]))
        opened = pl.concat([opened, named.filter(pl.col("place") != "/")]).unique()
    common = opened.group_by("place").len().filter(pl.col("len") >= MIN_PLACE_SHARE * total)
    common = common.sort("len", "place", descending=True).head(MAX_PLACES)
    cells = opened.join(common.with_row_index("column"), "place")
    went = np.zeros((total, common.height))
    went[cells["visit"], cells["column"]] = 1
    return common["place"].to_list(), went


def _centres(features: Matrix) -> Matrix:
    """k-means, with as many groups as are worth telling apart."""
    random = np.random.default_rng(0)
    fitted = features[random.permutation(len(features))[:FITTED_VISITS]]
    centres: Matrix = fitted.mean(axis=0, keepdims=True)
    whole = _spread(fitted, centres)
    for count in range(2, min(MAX_GROUPS, len(np.unique(fitted, axis=0))) + 1):
        tries = [_fit(fitted, count, random) for _ in range(RESTARTS)]
        best = min(tries, key=lambda tried: _spread(fitted, tried))
        if _spread(fitted, centres) - _spread(fitted, best) < MIN_GAIN * whole:
            break
        centres = best
    return centres


def _fit(fitted: Matrix, count: int, random: np.random.Generator) -> Matrix:
    """From a k-means++ start. Unlike `kmeans2`, `kmeans` drops an empty group without a warning."""
    start = vq.kmeans2(fitted, count, iter=1, minit="++", rng=random)[0]
    return np.asarray(vq.kmeans(fitted, start, thresh=1e-3)[0])


def _spread(fitted: Matrix, centres: Matrix) -> float:
    return float(np.square(vq.vq(fitted, centres)[1]).sum())
