"""Starting, writing and cancelling a large sales export."""

from django.utils.translation import gettext as _

from accounts.models import Member
from accounts.services import lock_members
from core.db import atomic_write
from core.errors import Conflict, Refusal
from core.files import replacing, require_room
from core.jobs import JobStatus
from shop.desk import sales
from shop.desk.models import SalesExport

# Up to this many sales, refunds and chargebacks are exported within the request.
MAX_DIRECT_EXPORT = 5000


def needs_job(days: sales.DateRange) -> bool:
    return days.count_entries() > MAX_DIRECT_EXPORT


@atomic_write
def start_export(member: Member, days: sales.DateRange, by: str, format: str) -> SalesExport:
    """If the member's same export is still being written, as after a double click, returns it."""
    lock_members(member)
    export, is_new = SalesExport.objects.get_or_create(
        requested_by=member,
        first=days.first,
        last=days.last,
        by=by,
        format=format,
        status=JobStatus.WORKING,
    )
    if is_new:
        export.start()
    return export


def cancel_export(export: SalesExport) -> None:
    if not export.cancel():
        raise Conflict(_("This export has ended already."))


def write_export(export: SalesExport) -> None:
    """Runs in the worker. After a crash it starts again from the first row."""
    total = export.days.count_entries()
    export.report(progress=0, total=total)

    def report(done: int) -> None:
        export.report(progress=min(done, total))  # Today's sales may still be coming in.
        require_room(export.folder)

    try:
        export.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(export.file, mode=0o600) as file:
            sales.write_sales(
                file,
                export.days,
                export.by,
                export.format,
                on_progress=report,
                temp_folder=export.folder,
            )
    except OSError as error:
        raise Refusal(_("The file could not be written: %s.") % error.strerror) from error
