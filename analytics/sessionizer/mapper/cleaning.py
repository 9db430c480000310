"""Which records are page views, and whose."""

from collections import Counter
from functools import lru_cache

import polars as pl
from crawlerdetect import CrawlerDetect

from analytics.sessionizer import pages, urls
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
_ADDRESS_WITH_PORT = r"^(?:\[(.+)\](?::[0-9]+)?|([^:]+):[0-9]+)$"

VIEW_COLUMNS = ["line", "time", "target", "path", "client", "user", "referrer", "agent", "not_utf8"]
_REASON = pl.Enum(["method", "status", "other_host", "excluded", "asset", "image_folder"])

_is_robot = lru_cache(maxsize=50_000)(CrawlerDetect().is_crawler)


def page_views(records: pl.DataFrame, options: Options) -> tuple[pl.DataFrame, Counter[str]]:
    """The records that ask for a page, and a count of the others by the first reason to apply."""
    records = judge(records, options)
    is_wanted, filtered = wanted(records, options)
    return records.select(VIEW_COLUMNS).filter(is_wanted), filtered


def judge(requests: pl.DataFrame, options: Options) -> pl.DataFrame:
    """Adds each request's `path`, and the first `reason` to drop it, whatever its status."""
    targets = pages.request_targets(requests["target"], options.site)
    reasons = (
        pl.when(applies).then(pl.lit(reason, _REASON))
        for reason, applies in _filters(options).items()
    )
    paths = pages.decoded(pages.written_paths(targets))
    return requests.with_columns(target=targets, path=paths).with_columns(
        reason=pl.coalesce(reasons)
    )


def wanted(judged: pl.DataFrame, options: Options) -> tuple[pl.Series, Counter[str]]:
    """Which rows of `reason` and `status` to keep, and a count of the others by reason."""
    status, reason = pl.col("status"), pl.col("reason")
    served = status.is_between(200, 299)
    if options.clean == "standard":
        served |= status == 304
    by_status = pl.when(~served & reason.ne_missing("method")).then(pl.lit("status", _REASON))
    reasons = judged.select(reason=by_status.otherwise(reason)).to_series()
    return reasons.is_null(), Counter(dict(reasons.drop_nulls().value_counts().rows()))


def without_robots(views: pl.DataFrame) -> pl.DataFrame:
    robots = views["path"] == "/robots.txt"
    if agents := [agent for agent in views["agent"].unique() if agent and _is_robot(agent)]:
        robots |= views["agent"].is_in(agents).fill_null(False)
    return views.filter(~robots)


def hits_of(views: pl.DataFrame, options: Options) -> pl.DataFrame:
    """`visitor`, `time`, `page` and `referrer`.

    The referrer is a page; or empty, if none or another site's; or null, if the log has no
    such field.
    """
    referring = pages.site_targets(views["referrer"], options.site)
    referrer = pages.pages_of(referring, options.keep_query).fill_null("")
    unnamed = views["user"].is_null().arg_true()
    clients = views.select("client", "agent")[unnamed]
    anonymous = pl.concat_str(
        _addresses(clients["client"]), "agent", separator=" ", ignore_nulls=True
    )
    return views.select(
        visitor=views["user"].clone().scatter(unnamed, clients.select(anonymous).to_series()),
        time="time",
        page=pages.with_kept_query(views["path"], views["target"], options.keep_query),
        referrer=pl.when(pl.col("referrer").is_not_null()).then(referrer),
    )


def count_not_utf8(views: pl.DataFrame) -> int:
    """How many views hold bytes that had to be left escaped."""
    still_encoded = views.filter(
        pl.col("path").str.contains("%", literal=True), ~pl.col("not_utf8")
    )
    if still_encoded.is_empty():
        return int(views["not_utf8"].sum())
    paths = pages.written_paths(still_encoded["target"])
    undecodable = ~pages.map_distinct(paths, urls.is_decodable, pl.Boolean)
    return int(views["not_utf8"].sum()) + int(undecodable.sum())


def _filters(options: Options) -> dict[str, pl.Expr]:
    path = pl.col("path")
    site = urls.bare_host(options.site)
    ours = f"^(?:{urls.host_pattern(site)}|{urls.server_pattern(site)})$"
    other_host = ~pl.col("host").str.contains(ours)
    doubtful = ~_starts_with_any(path, options.include)
    filters = {
        "method": pl.col("method") != "GET",
        "other_host": other_host | path.is_null(),
        "excluded": _starts_with_any(path, options.exclude),
        "asset": doubtful & path.str.contains(rf"\.(?i-u:{_ASSETS[options.clean]})$"),
    }
    if options.clean == "standard":
        filters["image_folder"] = doubtful & path.str.contains(_IN_IMAGE_FOLDER)
    return filters


def _starts_with_any(path: pl.Expr, prefixes: tuple[str, ...]) -> pl.Expr:
    decoded = map(urls.decode, prefixes)  # As the paths are.
    return pl.any_horizontal(False, *(path.str.starts_with(prefix) for prefix in decoded))


def _addresses(clients: pl.Series) -> pl.Series:
    """Clients without their ports, which change with every connection."""
    if not clients.str.contains(":", literal=True).any():
        return clients
    return clients.str.replace(_ADDRESS_WITH_PORT, "${1}${2}")
