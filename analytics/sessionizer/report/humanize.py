"""Reasons and numbers in plain words."""

import re

MAX_PAGE_LENGTH = 120

_REASONS = {
    # Why a visit began.
    "first_hit": "The visitor’s first page in the log",
    "home": "Opened the home page",
    "from_home": "Started again from the home page",
    "no_referrer": "Came from another site, a bookmark or a typed address",
    "reading_time": "Paused for longer than the last page takes to read",
    "long_pause": "Paused for too long to be still reading",
    "arrival": "Came after a pause, more like a new arrival than a next click",
    "referrer_not_in_visit": "Came from a page that was not part of the visit",
    "timeout": "Paused for longer than the time-out",
    # Why a line was filtered.
    "method": "Not a request to read a page (POST, HEAD and the like)",
    "status": "An error or a redirect",
    "other_host": "For another site",
    "excluded": "Under a path you excluded",
    "asset": "An image, style sheet, script, font or media file",
    "image_folder": "In a folder of images",
    "directive": "A header or comment of the log itself",
    "range": "Part of a file",
    "side_file": "A feed, manifest or data file that no person opened",
    "prefetch": "Fetched ahead by the browser, in case it was wanted",
    "robot": "A robot, or another program that is no browser",
    "no_agent": "Named no browser",
    "robots_txt": "By someone who also asked for robots.txt",
    "too_fast": "At a pace that no person has",
    # Why a line was rejected.
    "blank_line": "Blank",
    "line_too_long": "Too long to be a log line",
    "cut_off": "Cut off before its end",
    "bad_request": "The request is garbled",
    "bad_time": "The date or time is not valid",
    "unrecognised": "Not in the format of the rest of the file",
}
# Control characters, and those that would reverse the text around them.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def reason(name: str) -> str:
    return _REASONS.get(name) or name.replace("_", " ").capitalize()


def page(name: str) -> str:
    """Shortened in the middle, since pages often differ only at the end."""
    if len(name) > MAX_PAGE_LENGTH:
        half = MAX_PAGE_LENGTH // 2
        name = f"{name[:half]}…{name[-half:]}"
    return _INVISIBLE.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), name)


def number(count: int, noun: str = "") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}" if noun else f"{count:,}"


def share(part: int, whole: int) -> str:
    """Never rounded to none or all unless it is."""
    if part in (0, whole):
        return "100%" if part else "0%"
    percent = 100 * part / whole
    if percent < 0.1:
        return "<0.1%"
    return ">99%" if percent > 99 else f"{percent:.{1 if percent < 9.95 else 0}f}%"


def duration(seconds: int) -> str:
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours:,} h {minutes} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


def commonest_first(reasons: dict[str, int]) -> list[tuple[str, int]]:
    return sorted(reasons.items(), key=lambda item: (-item[1], item[0]))
