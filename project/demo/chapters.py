"""The demo's serials. Each is a file in `serials/`, where `# Title` begins a chapter."""

import re
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from django.utils import timezone

from shop.catalogue.edits import Edit
from shop.catalogue.names import read_authors, read_tags
from shop.catalogue.services import save_books
from shop.chapters.models import Chapter
from shop.chapters.services import set_chapter_options, write_chapter

FOLDER = Path(__file__).with_name("serials")
AUTHOR = "A language model"
SERIAL_NOTE = "Written for this demo by a language model."
BETWEEN_CHAPTERS = timedelta(days=7)
SINCE_THE_LATEST = timedelta(days=2)


class Serial(NamedTuple):
    name: str
    title: str
    tags: str
    blurb: str
    # Without a price it is all free, and its last chapter is still to come.
    price: Decimal | None = None


SERIALS = [
    Serial(
        "ninth-bell",
        "The Ninth Bell",
        "fiction; mystery; gothic; serial",
        "A drought uncovers a drowned village, and the surveyor sent to count its houses has one "
        "left over. Then, at dusk, the bells begin.",
    ),
    Serial(
        "lost-property",
        "Lost Property",
        "fiction; fantasy; humour; serial",
        "Somebody has left a summer afternoon on the branch train. Under the Regulations it is "
        "perishable, and Miss Odell has three days to find its owner.",
        Decimal("2.00"),
    ),
    Serial(
        "slow-post",
        "The Slow Post",
        "fiction; science fiction; romance; serial",
        "The keeper of a relay station writes to the one man awake on an outbound ship. Every "
        "letter takes longer to arrive than the last.",
        Decimal("3.00"),
    ),
]


def add_serials() -> None:
    for story in SERIALS:
        _add_serial(story)
    # Nobody could have subscribed to these in time.
    Chapter.objects.published().update(is_announced=True)


def _add_serial(story: Serial) -> None:
    values = {
        "title": story.title,
        "description": f"{story.blurb}\n\n{SERIAL_NOTE}",
        "language": "en",
        "ebook_price": story.price,
    }
    edit = Edit(f"demo-{story.name}", values, read_authors(AUTHOR), read_tags(story.tags))
    book = save_books([edit])[0].book
    is_running = story.price is None
    set_chapter_options(book, free_chapters=None if is_running else 1, is_serial=is_running)

    source = (FOLDER / f"{story.name}.md").read_text(encoding="utf-8")
    chapters = [part.split("\n", 1) for part in re.split(r"(?m)^# ", source)[1:]]
    latest = len(chapters) - 1 if is_running else len(chapters)
    for position, (title, text) in enumerate(chapters, start=1):
        when = timezone.now() - SINCE_THE_LATEST + (position - latest) * BETWEEN_CHAPTERS
        write_chapter(book, title=title, markdown=text.strip(), publish_at=when)
