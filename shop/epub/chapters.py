"""A book's stored chapters, brought into line with an EPUB's."""

import secrets
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count

from django.core.files import File
from django.utils import timezone
from django.utils.translation import gettext as _

from core.errors import Invalid
from shop.catalogue.models import private_files
from shop.epub.manuscript import Manuscript, Part
from shop.epub.matching import match_chapters
from shop.epub.remarks import Remarks
from shop.epub.sample import ClosedText
from shop.publishing import files
from shop.publishing.editing import next_number, set_text
from shop.publishing.models import Chapter, Edition, Illustration


@dataclass
class Tally:
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0


def save_chapters(
    edition: Edition,
    manuscript: Manuscript,
    remarks: Remarks,
    undo: ExitStack,
    *,
    keeps_sample: bool,
) -> Tally:
    """The caller locks and saves the edition. `undo` is told of each file that is written."""
    stored = list(edition.chapters.prefetch_related("illustrations"))
    numbers = count(next_number(edition))
    edition.last_number = next_number(edition) - 1
    paid = ClosedText(stored, lambda chapter: chapter.is_free)
    withheld = ClosedText([c for c in stored if not _is_own(c)], lambda c: c.is_published)
    # What seems new may be a part of a withheld chapter, or that chapter under another name.
    withholds = any(not (chapter.is_published or _is_own(chapter)) for chapter in stored)
    publish_at = None if withholds else timezone.now()
    imported = [
        chapter or Chapter(edition=edition, number=next(numbers), publish_at=publish_at)
        for chapter in match_chapters(manuscript.parts, stored)
    ]
    manuscript.links.point([chapter.number for chapter in imported])
    parts = {chapter.number: part for chapter, part in zip(imported, manuscript.parts, strict=True)}
    tally = Tally()
    for chapter in stored:
        if chapter.number not in parts and not _is_own(chapter):
            remarks.add(_("Not in this file, so removed"), chapter.title)
            files.discard(chapter.illustrations.all())
            Chapter.objects.filter(pk=chapter.pk).delete()
            tally.removed += 1
    ordered = _in_order(imported, stored)
    for position, chapter in enumerate(ordered, start=1):
        if chapter.pk and chapter.position != position:
            Chapter.objects.filter(pk=chapter.pk).update(position=position)
        chapter.position = position
        if chapter.pk and _is_own(chapter):
            remarks.add(_("Written in the admin, and kept as it is"), chapter.title)
        elif not chapter.pk:
            _write(chapter, parts[chapter.number], remarks, undo)
            tally.added += 1
            if withholds:
                remarks.add(_("Added as drafts, since other chapters are not out"), chapter.title)
        elif _write(chapter, parts[chapter.number], remarks, undo):
            tally.changed += 1
        else:
            tally.unchanged += 1
    if joined := withheld.first_to_open(imported):
        reason = _(
            "“%s” is published, and in this file it seems to hold the text of a chapter that is "
            "not. Publish or delete that chapter first."
        )
        raise Invalid(reason % joined.title)
    if keeps_sample and (opened := paid.first_to_open(ordered)):
        edition.free_chapters = opened.position - 1
        remarks.add(_("So that no paid text opens, the sample now stops before"), opened.title)
    return tally


def _is_own(chapter: Chapter) -> bool:
    return bool(chapter.markdown) or not chapter.source


def _in_order(imported: list[Chapter], stored: list[Chapter]) -> list[Chapter]:
    """A chapter written in the admin stays after the one that it followed."""
    in_file = {chapter.number for chapter in imported}
    following: dict[int | None, list[Chapter]] = defaultdict(list)
    last = None
    for chapter in stored:
        if chapter.number in in_file:
            last = chapter.number
        elif _is_own(chapter):
            following[last].append(chapter)
    ordered = following[None]
    for chapter in imported:
        ordered += [chapter, *following[chapter.number]]
    return ordered


def _write(chapter: Chapter, part: Part, remarks: Remarks, undo: ExitStack) -> bool:
    """Whether anything changed."""
    before = chapter.title, chapter.source, chapter.html
    chapter.source = part.source
    if part.title != chapter.source_title:  # Or else a title that was given here stays.
        chapter.title, chapter.source_title = part.title, ""
    set_text(chapter, part.html(remarks))
    is_changed = before != (chapter.title, chapter.source, chapter.html)
    held = _keep_only(chapter, set(part.pictures)) if chapter.pk else set()
    if is_changed:
        chapter.changed_at = timezone.now()
        chapter.save()
    for name in part.pictures.keys() - held:
        picture = part.pictures[name]
        path = f"illustrations/{chapter.edition_id}/{secrets.token_hex(4)}-{name}"
        undo.callback(private_files().delete, path)
        with picture.file.open("rb") as content:
            path = private_files().save(path, File(content))
        Illustration.objects.create(
            chapter=chapter, name=name, file=path, content_type=picture.content_type
        )
    return is_changed


def _keep_only(chapter: Chapter, names: set[str]) -> set[str]:
    """Deletes its other illustrations, and gives the names of those that it still has."""
    held = {
        each.name
        for each in chapter.illustrations.all()
        if each.name in names and private_files().exists(str(each.file.name))
    }
    if len(held) < len(chapter.illustrations.all()):
        files.discard(unwanted := chapter.illustrations.exclude(name__in=held))
        unwanted.delete()
    return held
