"""Importing some text, and reading what the site then holds."""

import gzip
import secrets

from django.conf import settings

from analytics.imports.models import LogImport
from analytics.imports.services import create_local_import
from analytics.logs.files import log_folder
from analytics.tests.sessionizer.helpers import SITE
from analytics.visits.builder import build_here


def text(lines):
    return "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")


def create_import(*contents, host=SITE, **fields):
    """A file's content is its bytes or its lines."""
    paths = [settings.ANALYTICS_FOLDER.parent / secrets.token_hex(4) for _ in contents]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content if isinstance(content, bytes) else text(content))
    return create_local_import([str(path) for path in paths], host=host, **fields)


def finish(job):
    LogImport.run(job.pk, starts_build=False)
    job.refresh_from_db()
    return job


def import_logs(*contents, **fields):
    return finish(create_import(*contents, **fields))


def import_and_build(*contents, **fields):
    """Imports and builds. Gives the site."""
    site = import_logs(*contents, **fields).imported_site()
    build_here(site)
    return site


def stored(host=SITE):
    files = sorted(log_folder(host).glob("*.log.gz"))
    return [
        line for file in files for line in gzip.decompress(file.read_bytes()).decode().splitlines()
    ]


def pages(lines):
    return sorted(line.split(" ")[6] for line in lines)
