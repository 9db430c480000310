from functools import partial

import pytest
from scipy.stats import binomtest

from analytics.findings import back_outs, detours, significance
from analytics.tests.findings.helpers import BOOKS, shoppers, wanderers
from analytics.visits.topology import Page, save_topology

A, B = BOOKS[20], BOOKS[25]
ROUNDABOUT = [f"/ /books/ {A} / /books/ {B}"] * 30


def missing(sample):
    return detours.find_detours(sample, partial(detours.existing_links, sample.site))


def pairs(sample):
    return [(found.source, found.target) for found in missing(sample)]


def give_topology(site, *rows):
    (site.logs / "topology").mkdir(parents=True)
    (site.logs / "topology" / "links.csv").write_text("\n".join(["source,target", *rows]))


def test_the_test_is_scipys_binomial_times_the_number_of_tests():
    exact = binomtest(30, 50, 0.3, alternative="greater").pvalue
    assert significance.p_value(30, 50, 0.3, 40) == pytest.approx(40 * exact)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("traffic", [shoppers, wanderers])
def test_traffic_with_no_pattern_has_no_findings(sample_of, traffic, seed):
    sample = sample_of(traffic(3000, seed))
    assert back_outs.find_back_outs(sample) == []
    assert missing(sample) == []


def test_a_page_that_people_back_out_of_is_found_with_its_counts(sample_of):
    trails = shoppers(2000, backs={A: 0.8})
    [found] = back_outs.find_back_outs(sample_of(trails))
    after_first = [trail.partition(f"{A} ")[2] for trail in trails if A in trail.split()]
    assert (found.page, found.came_from) == (A, "/books/")
    assert found.opened == len(after_first)
    assert found.backed == sum(rest.startswith("<") for rest in after_first)
    assert [f"{A} <" in trails[visit] for visit in found.examples] == [True] * 3


def test_a_page_is_compared_only_with_its_kind(sample_of):
    tags = [f"/ /tags/t{number % 5}/ </ /books/" for number in range(200)]
    assert back_outs.find_back_outs(sample_of(shoppers(1000) + tags)) == []


def test_one_good_page_does_not_condemn_the_rest(sample_of):
    assert back_outs.find_back_outs(sample_of(shoppers(1000) + ["/ /books/hit/"] * 5000)) == []


def test_a_sure_but_slight_difference_is_no_finding(sample_of):
    def opened(book, backs):
        return [f"/ {book} </"] * backs + [f"/ {book}"] * (2000 - backs)

    trails = opened(A, 660) + [trail for book in BOOKS[:3] for trail in opened(book, 500)]
    assert back_outs.find_back_outs(sample_of(trails)) == []


def test_one_visitors_habit_is_no_finding(sample_of):
    habit = [(f"/ /books/ {A} </books/ {B}", {"visitor": "same"})] * 100
    sample = sample_of(shoppers(2000) + habit)
    assert (back_outs.find_back_outs(sample), missing(sample)) == ([], [])


@pytest.mark.parametrize(
    ("between", "way"),
    [("/ /books/", [("/", False), ("/books/", False)]), ("</books/", [("/books/", True)])],
)
def test_a_detour_is_found_with_its_way(sample_of, between, way):
    trails = shoppers(2000) + [f"/ /books/ {A} {between} {B}"] * 30
    [found] = missing(sample_of(trails))
    assert (found.source, found.target, found.way) == (A, B, way)
    assert found.arrived >= 30 > 10 * found.expected
    assert [f"{A} {between} {B}" in trails[visit] for visit in found.examples] == [True] * 3


def test_a_detour_is_told_once_and_not_for_each_page_before_it(sample_of):
    trails = shoppers(2000) + [f"/tags/t/ {A} </tags/t/ /books/ {B}"] * 30
    assert len(pairs(sample_of(trails))) == 1


def test_a_link_that_someone_clicked_is_not_missing(sample_of):
    assert pairs(sample_of([*shoppers(2000), *ROUNDABOUT, f"{A} {B}"])) == []


def test_a_detour_does_not_span_two_visits(sample_of):
    assert pairs(sample_of(shoppers(2000) + [f"/ {A}", f"/books/ {B}"] * 30)) == []


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        (f"{A},{B}", []),
        (f"https://other.example{A},{B.replace('b25', '%6225')}", []),
        (f"{B},{A}", [(A, B)]),
    ],
)
def test_a_link_in_the_topology_is_not_missing(sample_of, other, link, expected):
    give_topology(other, link)
    assert pairs(sample_of(shoppers(2000) + ROUNDABOUT, other)) == expected


@pytest.mark.parametrize(("target", "expected"), [(B, []), ("/", [(A, B)])])
def test_this_sites_own_topology_is_asked_too(sample_of, own, target, expected):
    save_topology([Page(A, 100, [target])], own.logs / "topology", "parquet")
    assert pairs(sample_of(shoppers(2000) + ROUNDABOUT)) == expected
