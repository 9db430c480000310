"""The API to start, watch and stop a library import."""

from datetime import datetime
from typing import Any

from django.http import Http404
from django.utils.translation import gettext as _
from ninja import Field, File, Form, Schema, Status, UploadedFile

from accounts.auth import ScopedRouter, TokenRequest
from core.jobs import JobStatus
from social.imports import services
from social.imports.models import LibraryImport
from social.shelves.models import Audience

router = ScopedRouter("social", tags=["shelves"])


class ImportWarningOut(Schema):
    line: int
    text: str


class LibraryImportOut(Schema):
    name: str
    stage: JobStatus
    began_at: datetime
    total: int
    shelved: int
    unchanged: int
    left: int = Field(description="Rows without a sure match, which wait on the import's page.")
    skipped: int
    remarks: list[ImportWarningOut]

    @staticmethod
    def resolve_stage(job: LibraryImport) -> str:
        return job.status

    @staticmethod
    def resolve_left(job: LibraryImport) -> int:
        return job.waiting

    @staticmethod
    def resolve_remarks(job: LibraryImport) -> list[dict[str, Any]]:
        return [{"line": line, "text": text} for line, text in job.warnings]


@router.post("/library-import", response={202: LibraryImportOut})
def start_library_import(
    request: TokenRequest,
    file: File[UploadedFile],
    audience: Form[Audience] = Audience.ONLY_ME,
    with_reviews: Form[bool] = True,
) -> Status[LibraryImport]:
    """Shelves the books of a CSV export, such as Goodreads'. 409 while your last import runs.

    Only you see them, those already on your shelves too, unless you send another `audience`.
    """
    job = services.start_library_import(
        request.auth, file, audience=audience, with_reviews=with_reviews
    )
    return Status(202, job)


@router.get("/library-import", response={200: LibraryImportOut, 404: None})
def get_library_import(request: TokenRequest) -> LibraryImport:
    """Your latest import, with its progress."""
    if job := request.auth.library_imports.first():
        return job
    raise Http404(_("You have not imported a library."))


@router.post("/library-import/stop", response=LibraryImportOut)
def stop_library_import(request: TokenRequest) -> LibraryImport:
    """What is shelved already stays."""
    services.cancel_import(request.auth)
    return get_library_import(request)
