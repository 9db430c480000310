"""Moves a site's build on by one step. No step waits for another, and each may be repeated.

This module loads Polars; `control` and `tasks` do not.
"""

import logging

from django.db import Error as DatabaseError
from django.utils import timezone

from analytics.daily import spans
from analytics.daily.control import discard, halt, site_locked
from analytics.daily.log_files import DAY
from analytics.daily.models import Build
from analytics.daily.planning import Span, next_span
from analytics.runs import control as runs
from analytics.runs.models import Run
from analytics.sessionizer import pipeline
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.pipeline import OnProgress
from analytics.traffic.models import Site

logger = logging.getLogger(__name__)


def advance(site: Site) -> None:
    """Call it with the site locked. Publishes a run that has ended, and starts the next."""
    try:
        published = _finish(site)
        while not Build.objects.filter(site=site).exists() and (span := next_span(site)):
            if published and _is_live(published) and span.first >= published.first:
                return  # Today's file never stops growing, so the rest waits for beat.
            published = _begin(site, span)
    except DatabaseError:
        raise
    except Exception as error:
        if not isinstance(error, SessionizerError | OSError):
            logger.exception("The visits of %s could not be built", site)
        halt(site, str(error) or repr(error), retry=True)


def _begin(site: Site, span: Span) -> Span | None:
    """Returns the span if it needed no run, and is published already."""
    build = Build.objects.create(site=site, span=span.to_json())
    if options := spans.prepare(site, span, build.folder):
        Build.objects.filter(site=site).update(run=runs.start(options))
        # Its end may have been announced before it was known to be this build's.
        return _finish(site)
    spans.publish(site, span, build.folder)
    build.delete()
    return span


def _finish(site: Site) -> Span | None:
    build = Build.objects.filter(site=site).select_related("run").first()
    if build is None or (build.run and build.run.status == Run.Status.RUNNING):
        return None
    if build.failure:
        if build.retry_at and build.retry_at <= timezone.now():
            build.delete()
        return None
    if build.run and build.run.status == Run.Status.FAILED:
        raise SessionizerError(build.run.cause)
    # Without a run or a folder, an earlier step was killed. What it left undone is still stale.
    span = Span.from_json(build.span)
    is_whole = build.run and build.run.folder.root.is_dir() and build.folder.is_dir()
    if build.run and is_whole and span.zone == timezone.get_default_timezone_name():
        build.run.folder.collect()
        spans.publish(site, span, build.folder)
        discard(site)
        return span
    discard(site)
    return None


def _is_live(span: Span) -> bool:
    return span.last + DAY > timezone.localdate()


def build_here(site: Site, on_progress: OnProgress = lambda *_: None) -> int:
    """Builds every stale day in this process, with no worker. Returns how many spans that took."""
    with site_locked(site):
        discard(site)
        folder, count = Build(site=site).folder, 0
        while span := next_span(site):
            if options := spans.prepare(site, span, folder):
                pipeline.run_locally(options, on_progress)
            spans.publish(site, span, folder)
            count += 1
            if _is_live(span):
                break
        return count
