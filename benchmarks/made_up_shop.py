"""A made-up catalogue and community of any size, shaped like real ones."""

import random
from collections.abc import Iterator, Sequence
from itertools import accumulate, product
from pathlib import Path

import numpy as np
from stdnum import ean

from benchmarks.harness import seeded, write_csv

CIRCLES = 200
BLURB_WORDS = 80  # Drawn, of which some recur.
HEADER = [
    *("sku", "title", "authors", "isbn", "year", "language", "tags"),
    *("series", "series_position", "publisher", "price", "stock"),
]
WORDS = """night house love world girl life dark secret last city war king blood shadow time fire
    heart story dead man little lost moon garden river winter summer stone queen island road star
    daughter silent golden broken wild history journey light storm glass forest ocean empire letter
    café naïve señor über mémoire élan jalapeño façade smörgås crème""".split()  # noqa: SIM905
GENRES = """fiction fantasy romance young-adult mystery contemporary classics thriller horror
    science-fiction history biography adventure crime humor poetry travel philosophy children
    paranormal science comics war cooking art""".split()  # noqa: SIM905
TAGS = GENRES + [f"{word}-{genre}" for word, genre in product(WORDS[:23], GENRES)]
SYLLABLES = [
    start + vowel + end
    for start in ("b", "br", "c", "d", "f", "g", "h", "l", "m", "n", "p", "r", "s", "st", "t", "v")
    for vowel in "aeiou"
    for end in ("", "", "n", "r", "l")
]
HANZI = "红楼梦三国演义西游记水浒传春秋山海风月花雪天地人心城夜光明时间故事世界少年江湖"
HANGUL = "가나다라마바사아자하늘별꽃달빛길강산봄여름을겨울소년의집시간랑행복"
PATTERNS = ["The {} {}", "{} of the {}", "{} {}", "A {} in {}", "{}", "The {} of {}: A {} {}"]


class Zipf:
    """Draws the first few items often and the rest rarely, as real words and authors come."""

    def __init__(self, chance: random.Random, items: Sequence[str], flatness: int = 3) -> None:
        self.chance, self.items = chance, items
        self.weights = list(accumulate(1 / (rank + flatness) for rank in range(len(items))))

    def draw(self, count: int = 1) -> list[str]:
        """Up to `count` different items."""
        drawn = self.chance.choices(self.items, cum_weights=self.weights, k=count)
        return list(dict.fromkeys(drawn))


def write_catalogue(path: str | Path, books: int, *, has_blurbs: bool = False) -> Path:
    """The SKUs are b1, b2 and so on. A book has about 30 of 600 tags, and a blurb 70 words."""
    return write_csv(path, HEADER + ["description"] * has_blurbs, _books(books, has_blurbs))


def _books(books: int, has_blurbs: bool) -> Iterator[list[object]]:
    chance = random.Random(seeded(0))

    def coined(count: int, words: int) -> list[str]:
        def word() -> str:
            return "".join(chance.choices(SYLLABLES, k=chance.randint(2, 3))).title()

        return [" ".join(word() for _ in range(words)) for _ in range(count)]

    # A vocabulary grows more slowly than the text that uses it.
    words = Zipf(chance, [word.title() for word in WORDS] + coined(int(20 * books**0.7), 1))
    authors = Zipf(chance, coined(books + 1, 2), flatness=30)
    series = Zipf(chance, coined(books // 8 + 1, 2), flatness=100)
    publishers = Zipf(chance, [f"{name} Press" for name in coined(books // 50 + 1, 1)])
    tags = Zipf(chance, TAGS)
    for number in range(1, books + 1):
        language = chance.choices(["en", "zh", "ko"], [92, 5, 3])[0]
        isbn = f"978{number * 7919 % 10**9:09}"
        in_series = chance.random() < 0.4
        yield [
            f"b{number}",
            _title(chance, language, words),
            "; ".join(authors.draw(chance.choices([1, 2, 3], [80, 15, 5])[0])),
            isbn + ean.calc_check_digit(isbn),
            2025 - min(int(chance.expovariate(1 / 20)), 400),
            language,
            "; ".join(tags.draw(chance.randint(15, 60))),
            series.draw()[0] if in_series else "",
            chance.randint(1, 9) if in_series else "",
            publishers.draw()[0],
            f"{chance.randint(4, 39)}.99",
            chance.randint(0, 40),
            *([" ".join(words.draw(BLURB_WORDS))] if has_blurbs else []),
        ]


def _title(chance: random.Random, language: str, words: Zipf) -> str:
    if language == "zh":
        return "".join(chance.choices(HANZI, k=chance.randint(3, 9)))
    if language == "ko":
        return " ".join("".join(chance.choices(HANGUL, k=chance.randint(2, 4))) for _ in range(2))
    return chance.choice(PATTERNS).format(*(words.draw()[0] for _ in range(4)))


def pairs(size: int, count: int, seed: int) -> Iterator[tuple[int, int]]:
    """A few members do much and a few things are liked by many, mostly within their own circle."""
    chance = np.random.default_rng(seeded(seed))
    activity, appeal = chance.lognormal(0, 1.1, size), 1 / (np.arange(size) + 20)
    member = chance.choice(size, 2 * count, p=activity / activity.sum())
    item = chance.choice(size, 2 * count, p=appeal / appeal.sum())
    nearby = (item - item % CIRCLES + member % CIRCLES) % size
    item = np.where(chance.random(2 * count) < 0.6, nearby, item)
    distinct = chance.permutation(np.unique((member * size + item)[member != item]))[:count]
    return (divmod(pair, size) for pair in np.sort(distinct).tolist())


def write_follows(path: str | Path, members: int, count: int) -> Path:
    rows = ((f"m{one}", f"m{other}") for one, other in pairs(members, count, seed=2))
    return write_csv(path, ["follower", "followed"], rows)
