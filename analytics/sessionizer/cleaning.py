"""Filters out the requests that are not page views by people."""

from collections import Counter

import polars as pl

from analytics.sessionizer import uris
from analytics.sessionizer.agents import is_machine
from analytics.sessionizer.columns import percent_decode, raw_paths, request_targets
from analytics.sessionizer.options import Options

_CLASSIC_ASSETS = "gif|jpg|jpeg|wav|rm|css|cgi|js"
_MODERN_ASSETS = (
    "png|apng|svg|svgz|ico|cur|webp|avif|bmp|tif|tiff|heic|jxl"
    "|woff|woff2|ttf|ttc|otf|eot"
    "|map|mjs|wasm|webmanifest"
    "|mp3|m4a|aac|flac|ogg|oga|opus|wma"
    "|mp4|m4v|m4s|m3u8|mpd|vtt|webm|ogv|avi|mov|mkv|mpg|mpeg|wmv|flv|swf"
)
_ASSETS = {"minimal": _CLASSIC_ASSETS, "standard": f"{_CLASSIC_ASSETS}|{_MODERN_ASSETS}"}
# Image servers often use no extension: /image/60844/200x200.
_IN_IMAGE_FOLDER = r"^/(?:images?|img)/(?:.*/)?[^/.]+$"

# What browsers, apps and feed readers fetch by themselves.
_SIDE_FILE = (
    r"\.(?i-u:json|xml|rss|atom|xsl)$|/(?:feed|rss)/?$|/admin-ajax\.php$"
    r"|^/(?:\.well-known|_next|_nuxt|_vercel|cdn-cgi|wp-json)/|^/(?:ads|app-ads|humans|llms)\.txt$"
)
# Next.js and Remix ask for a link's data before anyone clicks it.
_PREFETCH = r"[?&](?:_rsc|_data)="
ROBOTS_TXT = "/robots.txt"

# The first that applies is counted. A request for robots.txt is kept, whatever its status,
# until `robots` has seen its visit.
REASON = pl.Enum(
    [
        *("method", "status", "range", "other_host", "excluded", "asset", "image_folder"),
        *("side_file", "prefetch", "robots_txt", "robot", "no_agent"),
    ]
)


def classify_requests(requests: pl.DataFrame, options: Options) -> pl.DataFrame:
    """Add each request's `path`, and the first `reason` to filter it, ignoring its status."""
    targets = request_targets(requests["target"], options.site)
    reasons = (
        pl.when(applies).then(pl.lit(reason, REASON))
        for reason, applies in _filters(options).items()
    )
    paths, is_standard = percent_decode(raw_paths(targets)), options.clean == "standard"
    return requests.with_columns(target=targets, path=paths).with_columns(
        reason=pl.coalesce(*reasons, pl.col("unseen").cast(REASON) if is_standard else None)
    )


def rows_to_keep(classified: pl.DataFrame, options: Options) -> tuple[pl.Series, Counter[str]]:
    """Given `reason` and `status`: which rows to keep, and a count of the others by reason."""
    status, reason = pl.col("status"), pl.col("reason")
    served = status.is_between(200, 299)
    if options.clean == "standard":
        served |= status == 304
        reason = reason.fill_null(pl.when(status == 206).then(pl.lit("range", REASON)))
    by_status = pl.when(~served & reason.ne_missing("method")).then(pl.lit("status", REASON))
    first = pl.when(reason.ne_missing("robots_txt")).then(by_status.otherwise(reason))
    reasons = classified.select(reason=first).to_series()
    return reasons.is_null(), count_reasons(reasons)


def robot_reasons(records: pl.DataFrame, *, needs_agent: bool) -> pl.Series:
    """By their agents, and null for a person. `needs_agent` is for a log that records them."""
    agent = pl.col("agent")
    is_robot = agent.is_in([*filter(is_machine, records["agent"].drop_nulls().unique())])
    # A line of the common format has no field for a referrer either.
    is_nameless = agent.is_null() & pl.col("referrer").is_not_null() & needs_agent
    reason = pl.when(is_robot).then(pl.lit("robot", REASON))
    return records.select(reason.when(is_nameless).then(pl.lit("no_agent", REASON))).to_series()


def count_reasons(reasons: pl.Series) -> Counter[str]:
    return Counter(dict(reasons.drop_nulls().value_counts().rows()))


def host_reason(options: Options) -> pl.Expr:
    return pl.when(_is_other_host(options)).then(pl.lit("other_host", REASON))


def _is_other_host(options: Options) -> pl.Expr:
    site = uris.bare_host(options.site)
    return ~pl.col("host").str.contains(
        f"^(?:{uris.host_pattern(site)}|{uris.server_pattern(site)})$"
    )


def _filters(options: Options) -> dict[str, pl.Expr]:
    path = pl.col("path")
    not_included = ~_starts_with_any(path, options.include)
    filters = {
        "method": pl.col("method") != "GET",
        "other_host": _is_other_host(options) | path.is_null(),
        "robots_txt": (path == ROBOTS_TXT) & (options.clean == "standard"),
        "excluded": _starts_with_any(path, options.exclude),
        "asset": not_included & path.str.contains(rf"\.(?i-u:{_ASSETS[options.clean]})$"),
    }
    if options.clean == "standard":
        filters["image_folder"] = not_included & path.str.contains(_IN_IMAGE_FOLDER)
        filters["side_file"] = not_included & path.str.contains(_SIDE_FILE)
        filters["prefetch"] = pl.col("target").str.contains(_PREFETCH)
    return filters


def _starts_with_any(path: pl.Expr, prefixes: tuple[str, ...]) -> pl.Expr:
    decoded = map(uris.decode, prefixes)  # As the paths are.
    return pl.any_horizontal(False, *(path.str.starts_with(prefix) for prefix in decoded))
