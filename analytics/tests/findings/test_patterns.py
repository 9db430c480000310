from datetime import date, timedelta
from random import Random

import pytest

from analytics.findings import mining
from analytics.findings.sample import draw_sample
from analytics.reports import findings
from analytics.tests.findings.helpers import BOOKS, shoppers, wanderers
from analytics.tests.visits.helpers import add_day

A, B = BOOKS[20:22]


def written(sequence):
    return " ".join("<" * is_back + page for page, is_back in sequence.steps)


def test_a_planted_sequence_comes_first_and_its_parts_are_left_out(sample_of):
    planted = [f"{trail} /a /b </a /c" for trail in wanderers(60, seed=1)]
    first, *others = mining.find_sequences(sample_of(wanderers(1000) + planted))
    assert (written(first), first.visits) == ("/a /b </a /c", 60)
    assert max(other.visits for other in others) < 20


def test_sequences_are_counted_as_by_hand(sample_of):
    trails = shoppers(300)
    found = mining.find_sequences(sample_of(trails))
    assert len(found) > 50
    for sequence in found:
        assert sequence.visits == sum(f" {written(sequence)} " in f" {t} " for t in trails)
        assert written(sequence) in trails[sequence.example]


def test_a_planted_rule_is_found_and_chance_gives_none(sample_of):
    assert mining.find_rules(sample_of(wanderers(3000))) == []
    found = mining.find_rules(sample_of(wanderers(3000) + [f"{A} {B}"] * 200))
    assert {(rule.given, rule.then) for rule in found} == {((A,), B), ((B,), A)}


def test_a_rule_may_need_two_pages(sample_of):
    trails = [f"{t} /c" if A in t and B in t else t for t in wanderers(3000)]
    assert ((A, B), "/c", 1) in {
        (rule.given, rule.then, rule.confidence) for rule in mining.find_rules(sample_of(trails))
    }


def test_support_confidence_and_lift_equal_a_brute_force_count(sample_of):
    trails = [f"{t} /c" if BOOKS[0] in t and BOOKS[1] in t else t for t in shoppers(1000)]
    baskets = [set(trail.replace("<", "").split()) for trail in trails]

    def share(*pages):
        return sum(basket.issuperset(pages) for basket in baskets) / len(baskets)

    found = mining.find_rules(sample_of(trails))
    assert {len(rule.given) for rule in found} == {1, 2}
    for rule in found:
        both, given = share(*rule.given, rule.then), share(*rule.given)
        expected = both, both / given, both / given / share(rule.then)
        assert (rule.support, rule.confidence, rule.lift) == pytest.approx(expected)


def test_planted_groups_are_found_and_described(sample_of):
    chance = Random(0)

    def chapters():
        return " ".join(f"{A}read/{number}/" for number in range(chance.randint(7, 11)))

    readers = [chapters() for _ in range(300)]
    choosers = [f"/books/ {chance.choice(BOOKS)} </books/ {B}" for _ in range(200)]
    buyers = [f"{chance.choice(BOOKS)} /cart/ /checkout/ +ordered" for _ in range(40)]
    found = mining.find_clusters(sample_of(readers + choosers + buyers))
    assert [(findings.describe_group(group), group.visits, group.orders) for group in found] == [
        ("They read chapters. Usually 9 pages.", 300, 0),
        (
            "They look at a book, browse or search and go Back to try again. Usually 3 pages.",
            200,
            0,
        ),
        ("They look at a book, go to the checkout and open the cart. Usually 3 pages.", 40, 40),
    ]


def test_visits_that_are_all_alike_are_one_group(sample_of):
    assert [group.visits for group in mining.find_clusters(sample_of(wanderers(200)))] == [200]


def test_another_sites_groups_are_told_by_its_pages(sample_of, other):
    found = mining.find_clusters(sample_of(["/a /b"] * 50 + ["/c /d"] * 30, other))
    assert [group.visits for group in found] == [50, 30]
    assert "/c" in findings.describe_group(found[1])


def test_a_sample_is_bounded_repeatable_and_of_whole_visits_from_every_day(own, without_summaries):
    for number in range(5):
        add_day(own, date(2025, 3, 1) + timedelta(number), wanderers(1000, number))
    days = list(own.days.order_by("day"))
    sample = draw_sample(own, days, 1600)
    assert (sample.visits.height, sample.steps.height, sample.drawn_from) == (400, 1600, 5000)
    assert sample.visits["day"].unique_counts().to_list() == [80] * 5
    assert sample.steps.equals(draw_sample(own, days, 1600).steps)
    day, number = sample.day_and_number(399)
    last = " ".join(map(sample.name, sample.steps["page"][-4:]))
    assert last == wanderers(1000, day.day - 1)[number - 1]


def test_whole_days_and_parts_of_days_keep_their_order(own, without_summaries):
    first = date(2025, 3, 1)
    for number in range(60):
        add_day(own, first + timedelta(number), [f"/d{number} /v{n}" for n in (1, 2, 3)])
    sample = draw_sample(own, list(own.days.order_by("day")), 280)
    taken = [sample.day_and_number(visit) for visit in range(sample.visits.height)]
    assert len(taken) == 140
    assert taken == sorted(set(taken))
    assert list(map(sample.name, sample.steps["page"])) == [
        page for day, number in taken for page in (f"/d{(day - first).days}", f"/v{number}")
    ]
