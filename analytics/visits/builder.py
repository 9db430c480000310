"""The steps of a build, on the workers or in this process. Importing it loads Polars.

1. `plan.next_build_plan` chooses the stale days.
2. `snapshot.prepare_input` copies their lines.
3. The sessionizer finds the visits: as a `chord` on the workers, or here.
4. `days.publish_result` stores them, with the `summaries` that reports read.
"""

from django.db.models import Count, Sum
from django.utils import timezone

from analytics.sessionizer import pipeline
from analytics.sessionizer.cli import progress_bar
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.pipeline import OnProgress
from analytics.visits import chord, days, services, snapshot
from analytics.visits.models import Build, Run, Site
from analytics.visits.plan import BuildPlan, next_build_plan
from core.errors import Refusal


def advance(build: Build) -> None:
    """Publishes the run that has ended, if any, and starts the next. The site must be locked.

    It never waits for a run, which needs this worker too. It releases the job instead, and the
    end of the run starts the job again.
    """
    site, published = build.site, None
    if run := build.run_in_progress:
        if run.status == Run.Status.RUNNING:
            return _wait_for(build, run)
        published = _publish_run(build, run)
    while plan := next_build_plan(site):
        if published and published.includes_today and plan.first >= published.first:
            break  # Today's file never stops growing, so its newest lines wait for beat.
        if options := snapshot.prepare_input(site, plan, build.folder):
            run = chord.start_run(options)
            build.report(run_in_progress=run, plan=plan.to_json())
            return _wait_for(build, run)
        days.publish_result(site, plan, build.folder)
        build.checkpoint()
        published = plan
    return None


def _wait_for(build: Build, run: Run) -> None:
    build.release()
    # If the run ended while the job was still claimed, that signal started nothing.
    if not Run.objects.filter(pk=run.pk, status=Run.Status.RUNNING).exists():
        build.start()


def _publish_run(build: Build, run: Run) -> BuildPlan | None:
    """None if the result cannot be used. Its days are then still stale, and are planned again."""
    if run.status == Run.Status.FAILED:
        raise SessionizerError(run.error)
    plan = BuildPlan.from_json(build.plan)
    has_files = run.folder.root.is_dir() and (build.folder / snapshot.EVENTS_FILE).exists()
    is_usable = has_files and plan.zone == timezone.get_default_timezone_name()
    if is_usable:
        run.folder.collect()
        days.publish_result(build.site, plan, build.folder)
        build.checkpoint()
    build.discard_work()
    return plan if is_usable else None


def build_here(site: Site, on_progress: OnProgress = lambda *_: None) -> None:
    """Builds every stale day in this process, with no worker."""
    with services.site_locked(site):
        services.discard_build(site)
        folder = Build(site=site).folder
        while plan := next_build_plan(site):
            if options := snapshot.prepare_input(site, plan, folder):
                pipeline.run_locally(options, on_progress)
            days.publish_result(site, plan, folder)
            if plan.includes_today:
                break


def build_and_describe(site: Site) -> str:
    """For commands: builds with a progress bar, and returns a line of totals."""
    try:
        with progress_bar() as on_progress:
            build_here(site, on_progress)
    except (SessionizerError, OSError) as error:
        raise Refusal(f"{site}: the lines are saved, but their visits are not. {error}") from error
    totals = site.days.aggregate(
        days=Count("pk"), hits=Sum("hits", default=0), visits=Sum("visits", default=0)
    )
    return f"{site}: " + ", ".join(f"{name} {count:,}" for name, count in totals.items())
