"""Parses and compares titles, to tell another spelling of a book from another book."""

import re
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum

from rapidfuzz import fuzz

from core.text import fold
from shop.imports.cells import series_in_title
from shop.search.words import words_of

BRACKETS = re.compile(r"(?<=\S)\s*[(\[（][^()\[\]（）]*[)\]）]")
SUBTITLE_MARK = re.compile(r"[:：;]|\s[-–—]\s|—|(?:,\s|\s\s)(?=or\b)|\s(?=or,\s)", re.IGNORECASE)
NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve"
NUMERALS = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx"
NUMBERS = {
    word: str(number)
    for words in (NUMBER_WORDS, NUMERALS)
    for number, word in enumerate(words.split(), 1)
}
VOLUME = re.compile(
    rf"\b(?:vol(?:ume)?s?|book|part|pt|tome|band|episode|season|no) (\d+|{'|'.join(NUMBERS)})\b"
)
SPELLINGS = {"doctor": "dr", "mister": "mr", "saint": "st"}
# Words that make a title another thing than the book it names.
KINDS = {
    "set": r"box(ed)? ?set|omnibus|bundle|trilogy|\d+ books?|books \d+|(complete|\d) collection",
    "guide": r"(study|readers?|teachers?|reading) guide|(cliffs?|spark|york) ?notes|summary"
    r"|analysis|companion|workbook|critical interpretations",
    "comic": r"graphic (novel|adaptation)|manga|comics?",
    "adaptation": r"adapt(ed|ation)|abridged|retold|(screen)?plays?|script|dramati[sz]\w+|level \d"
    r"|young readers|colou?ring|pop up|cookbook|calendar",
    "extract": r"sampler?|excerpt|preview|sequel|prequel",
}
KIND = re.compile("|".join(rf"\b(?P<{kind}>{words})\b" for kind, words in KINDS.items()))
# "Prep: A Novel" is Prep, but "Abarat: Absolute Midnight" is not Abarat.
GENRE = re.compile(r"an? (\w+ )?(novel|memoir|thriller|mystery)|or .*")
DESCRIPTION = re.compile(
    r"(an?|how|why|what) .*|(.* )?(story|history|biography|memoirs?|life) of .*"
)


class Similarity(IntEnum):
    OTHER = 0
    NEAR = 1  # Only a person, or an ISBN, can say.
    SAME_BUT_SUBTITLE = 2
    SAME = 3


@dataclass(frozen=True)
class Title:
    parts: tuple[str, ...]  # The title proper and each subtitle, as plain words.
    kinds: frozenset[str]
    volumes: frozenset[int]  # As in "Vol. 2".
    series: str
    position: Decimal | None

    @property
    def main(self) -> str:
        return _key(self.parts[0])

    @property
    def whole(self) -> str:
        return _key(" ".join(self.parts))

    @property
    def work(self) -> str:
        """What the ways of writing one book's title mostly share."""
        first, *rest = self.parts
        name = _key(" ".join([first, *(part for part in rest if not _describes(part))]))
        number = self.position if self.series == name else ""
        return repr((name, sorted(self.kinds), sorted(self.volumes), str(number)))


def main_key(title: str) -> str:
    """`parse_title(title).main`, for a fraction of the work."""
    return _key(_parts(title)[0])


def parse_title(title: str, series: str = "", position: Decimal | None = None) -> Title:
    """A series in the title's own brackets comes before the one that is given."""
    title, kinds = title.strip(), set()
    if named := series_in_title(" ".join(title.split())):
        series, position = next(iter(named[0]), ""), named[1]
        title = title[: title.rindex("(")]
        if position is None:
            kinds.add("set")
    words = " ".join(words_of(title))
    kinds.update(str(found.lastgroup) for found in KIND.finditer(words))
    numbers = [*VOLUME.findall(words), *re.findall(r"#\s?(\d+)", title)]
    volumes = frozenset(int(NUMBERS.get(number, number)) for number in numbers)
    return Title(_parts(title), frozenset(kinds), volumes, _key(_plain(series)), position)


def compare_titles(one: Title, other: Title) -> Similarity:
    if are_other_volumes(one, other):
        return Similarity.OTHER
    if one.kinds == other.kinds and _are_numbered_alike(one, other):
        if one.whole == other.whole or _is_under_series(one, other) or _is_under_series(other, one):
            return Similarity.SAME
        if _adds_a_description(one, other) or _adds_a_description(other, one):
            return Similarity.SAME_BUT_SUBTITLE
    is_near = (
        _is_within(one, other) or _is_within(other, one) or fuzz.ratio(one.whole, other.whole) >= 90
    )
    return Similarity.NEAR if is_near else Similarity.OTHER


def are_other_volumes(one: Title, other: Title) -> bool:
    if one.volumes and other.volumes:
        return one.volumes != other.volumes
    if None in (one.position, other.position) or one.position == other.position:
        return False
    # A series may be numbered in two ways, as Narnia is, so the same title may still match.
    return one.whole != other.whole or one.whole in (one.series, other.series)


def _are_numbered_alike(one: Title, other: Title) -> bool:
    if one.volumes != other.volumes:
        return False
    if one.series not in other.series and other.series not in one.series:
        return False  # "Avatar (The Rift, #1)" and "Avatar (The Search, #1)"
    if one.position is not None and other.position is not None:
        return one.position == other.position
    # "Saga" may be any volume of Saga, though it is taken for the first.
    return not any(t.whole == t.series and t.position not in (None, 1) for t in (one, other))


def _is_under_series(long: Title, short: Title) -> bool:
    """As "Abarat: Absolute Midnight" is "Absolute Midnight (Abarat, #3)"."""
    return long.main == short.series and _key(" ".join(long.parts[1:])) == short.whole


def _adds_a_description(long: Title, short: Title) -> bool:
    shared, added = long.parts[: len(short.parts)], long.parts[len(short.parts) :]
    if not added or _key(" ".join(shared)) != short.whole:
        return False
    names_a_series = short.whole in (long.series, short.series)
    return all(GENRE.fullmatch(part) if names_a_series else _describes(part) for part in added)


def _describes(subtitle: str) -> bool:
    return bool(GENRE.fullmatch(subtitle) or DESCRIPTION.fullmatch(subtitle))


def _is_within(short: Title, long: Title) -> bool:
    words = set(short.parts[0].split()) - {"the", "a", "an"}
    if words and words <= set(" ".join(long.parts).split()):
        return True
    return short.main == long.series or (not short.main.isascii() and short.main in long.whole)


def _parts(title: str) -> tuple[str, ...]:
    parts = map(_plain, SUBTITLE_MARK.split(BRACKETS.sub(" ", title)))
    return tuple(filter(None, parts)) or (fold(title),)


def _plain(text: str) -> str:
    words = " ".join(SPELLINGS.get(word, word) for word in words_of(text.replace("&", " and ")))
    return VOLUME.sub(lambda found: NUMBERS.get(found[1]) or found[1].lstrip("0") or "0", words)


def _key(words: str) -> str:
    """Without a leading article, and without spaces unless they part two numbers."""
    return re.sub(r"^(the|an?) |(?<!\d) | (?!\d)", "", words)
