import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from social.imports import services
from social.imports.models import LibraryImport


@pytest.fixture
def upload(ann):
    def send(text, member=ann, audience="everyone", with_reviews=True):
        file = SimpleUploadedFile("export.csv", text if isinstance(text, bytes) else text.encode())
        return services.start_library_import(
            member, file, audience=audience, with_reviews=with_reviews
        )

    return send


@pytest.fixture
def import_library(upload):
    """Uploads, and does the worker's part."""

    def run(*args, **options):
        job = upload(*args, **options)
        LibraryImport.run(job.pk)
        job.refresh_from_db()
        return job

    return run
