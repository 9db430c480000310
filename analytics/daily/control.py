"""Starting, watching and stopping a site's build, from a page or an import."""

import shutil
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import timedelta

from celery import current_app
from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from analytics.daily.models import Build
from analytics.daily.planning import next_span
from analytics.runs import ledger
from analytics.sessionizer.cli import ACTIVITY
from analytics.sessionizer.pipeline import Stage
from analytics.traffic.models import Site
from core.files import locked
from core.jobs import start_soon

RETRY_AFTER = timedelta(minutes=30)


@dataclass(frozen=True)
class Progress:
    stage: str = ""
    done: int = 0
    total: int = 0
    failure: str = ""


def site_locked(site: Site, *, wait: bool = True) -> AbstractContextManager[bool]:
    return locked(settings.ANALYTICS_FOLDER / "build-locks" / str(site.pk), wait=wait)


def start(site: Site) -> None:
    """Builds what has changed, soon. A build that failed or was stopped is tried again."""
    Build.objects.filter(site=site).exclude(failure="").delete()
    start_soon(current_app.signature("analytics.daily.tasks.build_site"), site.pk)


def progress(site: Site) -> Progress | None:
    """None when there is nothing to wait for. A growing log's newest lines always wait for beat."""
    build = Build.objects.filter(site=site).select_related("run").first()
    if build is None:
        span = None if site.is_own else next_span(site)
        is_awaited = span and not any(file.is_growing for file in span.files)
        return Progress(_("Waiting for a worker")) if is_awaited else None
    if build.run is None:
        return Progress(ACTIVITY[Stage.PREPARE], failure=build.failure)
    parts = build.run.parts.filter(stage=build.run.stage)
    done = parts.exclude(finished_at=None).count()
    return Progress(ACTIVITY[Stage(build.run.stage)], done, parts.count(), build.run.cause)


def cancel(site: Site) -> None:
    """Days that were published stay. The rest wait for the next `start`."""
    with site_locked(site):
        if Build.objects.filter(site=site).exists() or next_span(site):
            halt(site, _("It was stopped. “Update now” on the overview goes on."), retry=False)


def halt(site: Site, cause: str, *, retry: bool) -> None:
    discard(site)
    retry_at = timezone.now() + RETRY_AFTER if retry else None
    Build.objects.create(site=site, failure=cause, retry_at=retry_at)


def discard(site: Site) -> None:
    for build in Build.objects.filter(site=site).select_related("run"):
        if build.run:
            ledger.fail(build.run, "Stopped.")
            build.run.folder.remove()
            build.run.delete()
        shutil.rmtree(build.folder, ignore_errors=True)
        build.delete()
