"""A build as the commands show it. Loads Polars."""

from django.db.models import Count, Sum

from analytics.daily.building import build_here
from analytics.sessionizer.cli import progress_bar
from analytics.sessionizer.errors import SessionizerError
from analytics.traffic.models import Site
from core.errors import Refusal


def build_and_describe(site: Site) -> str:
    try:
        with progress_bar() as on_progress:
            build_here(site, on_progress)
    except (SessionizerError, OSError) as error:
        raise Refusal(f"{site}: the lines are saved, but their visits are not. {error}") from error
    totals = site.days.aggregate(
        days=Count("pk"), hits=Sum("hits", default=0), visits=Sum("visits", default=0)
    )
    return f"{site}: " + ", ".join(f"{name} {count:,}" for name, count in totals.items())
