"""Starting and stopping a member's import."""

from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.db import atomic_write
from core.errors import Conflict
from core.jobs import start_soon
from core.redis.rate_limit import Rate, count_call
from core.text import digest, tidy
from social.libraries import merging, working
from social.libraries.export_rows import Export
from social.libraries.exports import read_export
from social.libraries.matching import work_of
from social.libraries.models import MAX_ROWS, WAITING, LibraryImport, LibraryRow, Stage
from social.libraries.tasks import bring_library
from social.shelves.models import Audience, is_narrower

STARTS = Rate.parse("30/hour")
MAX_KEPT_ROWS = 2 * MAX_ROWS


def upload(
    member: Member, file: "UploadedFile[Any]", *, audience: str, with_reviews: bool
) -> LibraryImport:
    """The file is read at once and not kept, so its private notes are never stored."""
    count_call(f"library:{member.pk}", STARTS)
    name = tidy(file.name or "")[:255] or "export.csv"
    with NamedTemporaryFile() as copy:
        copy.writelines(file.chunks())
        copy.flush()
        export = read_export(Path(copy.name), name, with_reviews=with_reviews)
    seen: Counter[str] = Counter()  # Two editions may be written alike, and differ in review.
    for row in export.rows:
        row.member = member
        if not (row.audience and is_narrower(row.audience, than=audience)):
            row.audience = audience
        seen[names := repr((row.title, row.authors[:1], row.isbns))] += 1
        row.key = digest(f"{names} {seen[names]}")
        row.work = digest(work_of(row.title, row.authors, row.isbns))
    return _queue(member, name, export)


@atomic_write
def _queue(member: Member, name: str, export: Export) -> LibraryImport:
    job = _begin(
        member,
        name=name,
        total=len(export.rows),
        skipped=export.skipped,
        remarks=export.remarks[: working.MAX_REMARKS],
        remark_count=len(export.remarks),
    )
    keys = {*member.library_rows.values_list("key", flat=True), *(row.key for row in export.rows)}
    if len(keys) > MAX_KEPT_ROWS:
        raise Conflict(_("Too many rows of your earlier files are kept. Discard those first."))
    LibraryRow.objects.bulk_create(export.rows, batch_size=100)
    with suppress(Conflict):  # The rows then say that there are too many shelves.
        merging.make_missing_shelves(member, _mixed_shelves(export.rows))
    return job


def _mixed_shelves(rows: list[LibraryRow]) -> dict[str, str]:
    """Those whose books differ in audience, each with the widest.

    They are made ahead, since a shelf otherwise takes the audience of its first book.
    """
    found: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        for name in row.shelves:
            found[name].add(row.audience)
    return {
        name: min(each, key=Audience.values.index) for name, each in found.items() if len(each) > 1
    }


def look_again(member: Member) -> LibraryImport:
    """For the rows that are waiting, in case the shop has gained their books."""
    if running := member.library_imports.filter(stage=Stage.WORKING, name="").first():
        return running
    count_call(f"library:{member.pk}", STARTS)
    if not (total := member.library_rows.filter(state__in=WAITING).count()):
        raise Conflict(_("None of your books is waiting."))
    return _begin(member, total=total)


def cancel(member: Member) -> None:
    job = member.library_imports.first()
    if not (job and (job.stage == Stage.CANCELLED or working.end(job, Stage.CANCELLED))):
        raise Conflict(_("This import has ended already."))


@atomic_write
def _begin(member: Member, **fields: Any) -> LibraryImport:
    lock_members(member)
    if member.library_imports.filter(stage=Stage.WORKING).exists():
        raise Conflict(_("Your last import is still running. Wait for it, or stop it."))
    member.library_imports.all().delete()
    job = member.library_imports.create(**fields)
    start_soon(bring_library, job.pk)
    return job
