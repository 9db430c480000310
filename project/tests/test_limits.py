"""Every number under "At most" in docs/reference/limits.md is the one that the source enforces."""

import csv
import re
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name

from django.apps import apps
from django.conf import settings

from project import environment
from project.logs import PROCESS_NAME

PAGE = Path(__file__).parents[2] / "docs/reference/limits.md"
KIB, MIB, GIB = 2**10, 2**20, 2**30
MINUTE, HOUR, DAY = 60, 3600, 86_400


def of(module, names, unit=1):
    return [getattr(resolve_name(module), name) / unit for name in names.split()]


def lengths(model, fields):
    return [apps.get_model(model)._meta.get_field(name).max_length for name in fields.split()]


def typed(form, fields):
    return [resolve_name(form).base_fields[name].max_length for name in fields.split()]


def default(function, parameter):
    return signature(resolve_name(function)).parameters[parameter].default


def calls(rate, seconds):
    assert resolve_name(rate).seconds == seconds, rate
    return resolve_name(rate).calls


def requests():
    body = settings.MAX_REQUEST_BYTES / MIB
    window = resolve_name("core.api:Window").model_json_schema()
    return {
        "An address with its headers": of("project.server.gateway", "MAX_HEAD_BYTES", KIB),
        "A body": [body],
        "A member's library, by page or API": [settings.MAX_LIBRARY_BYTES / MIB + body],
        "A body from staff who are signed in": [settings.MAX_STAFF_UPLOAD_BYTES / MIB, body],
        "Fields, and files, in a form": [
            settings.DATA_UPLOAD_MAX_NUMBER_FIELDS,
            settings.DATA_UPLOAD_MAX_NUMBER_FILES,
        ],
        "Time for a body to arrive": [
            default("project.server.gateway:Gateway", "body_seconds"),
            body,
        ],
        "Time to take 256 KiB of an answer": of("project.server.thread_pool", "CHUNK_SECONDS"),
        "A page's wait for one MySQL statement": [environment.mysql({})["OPTIONS"]["read_timeout"]],
        "Requests waiting in each web process": [
            default("project.server.gateway:Gateway", "max_waiting"),
            *of("project.server.thread_pool", "ORDINARY_LOAD BACKLOG_SECONDS LONGEST_WAIT_SECONDS"),
        ],
        "The `offset` of a list in the API": [window["properties"]["offset"]["maximum"]],
        "Live streams in each web process": of(
            "messenger.live.endpoint", "MAX_PER_MEMBER MAX_PER_PROCESS"
        ),
    }


def rates():
    (club_rate,) = {
        calls(f"messenger.clubs.services:{name}", DAY) for name in ("INVITATIONS", "REQUESTS")
    }
    return {
        "Mails about an account, of each kind, to one address": [
            calls("accounts.mail:PER_ADDRESS", DAY)
        ],
        "Confirmation and reset links asked for from one network": [
            calls("accounts.mail:PER_NETWORK", HOUR)
        ],
        "Exports of one's data": [calls("project.privacy.export:RATE", HOUR)],
        "Orders by guests and unconfirmed members": [
            calls("shop.checkout.services:GUEST_ORDERS", HOUR)
        ],
        "Mail about unpaid orders": [
            calls(f"shop.orders.mail:{name}", DAY)
            for name in ("MAILS_FROM_A_NETWORK", "MAILS_TO_AN_ADDRESS")
        ],
        "Order links sent again": [
            *(
                calls(f"shop.orders.mail:{name}", DAY)
                for name in ("LINK_REQUESTS_FROM_A_NETWORK", "LINKS_TO_AN_ADDRESS")
            ),
            *of("shop.orders.mail", "LINKS_IN_A_MAIL"),
        ],
        "New reviews, and by an unconfirmed member": [
            *of("social.shelves.services", "REVIEWS_A_DAY UNCONFIRMED_REVIEWS_A_DAY"),
            resolve_name("accounts.daily_limits:DAY").total_seconds() / HOUR,
        ],
        "EPUBs built for a member": [calls("shop.reader.services:BUILD_RATE", HOUR)],
        "Library imports": [calls("social.imports.services:START_RATE", HOUR)],
        "Messages, and searches of them": [
            calls("messenger.conversations.services:RATE", MINUTE),
            calls("messenger.conversations.search:RATE", MINUTE),
        ],
        "Strangers written to, and reports": [
            *of(
                "messenger.conversations.permissions", "STRANGERS_A_DAY STRANGERS_A_DAY_UNCONFIRMED"
            ),
            *of("accounts.moderation.services", "REPORTS_A_DAY"),
            resolve_name("accounts.daily_limits:DAY").total_seconds() / HOUR,
        ],
        "Club invitations, and requests to join": [club_rate],
    }


def uploads():
    return {
        "A cover, logo or chapter's picture": of(
            "core.images", "MAX_MEGABYTES MAX_MEGAPIXELS MAX_SIDE"
        ),
        "An e-book": of("shop.catalogue.services", "MAX_EBOOK_MEGABYTES"),
        "A table of books, likes or follows": [
            *of("core.tables.cells", "MAX_BYTES", MIB),
            *of("core.tables.cells", "MAX_LINES MAX_COLUMNS"),
            csv.field_size_limit(),
        ],
        "The same as CSV": [
            *of("core.tables.cells", "MAX_ROW_LENGTH"),
            *of("core.tables.delimited", "SHEET_COLUMNS MAX_CELLS MAX_BROKEN_ROWS"),
        ],
        "A workbook's growth and memory": [
            *of("core.tables.workbook_process", "MAX_EXPANSION"),
            *of("core.tables.workbook_process", "EXPANSION_ALLOWANCE", MIB),
            *of("core.tables.workbook_process", "MEMORY_PER_BYTE"),
            *of("core.tables.workbook_process", "MIN_MEMORY_BYTES", MIB),
        ],
        "Blank or unreadable lines, in a log that has little else": of(
            "analytics.sessionizer.sources", "MAX_JUNK_LINES"
        ),
        "The same as a workbook": [
            *of("core.tables.workbook_process", "MAX_UNPACKED_BYTES", MIB),
            *of("core.tables.workbook_process", "MAX_CELLS"),
            *of("core.tables.workbooks", "MAX_SECONDS"),
            *of("core.tables.workbook_process", "MAX_MEMORY_BYTES", GIB),
        ],
        "A member's library": [
            settings.MAX_LIBRARY_BYTES / MIB,
            *of("social.imports.exports", "MAX_ROWS MAX_LINES"),
            *of("social.imports.exports", "MAX_SHELVES_OF_A_ROW"),
            *of("social.imports.services", "MAX_KEPT_ROWS"),
        ],
        "Logs": [
            *of("analytics.intake.limits", "MAX_UPLOADED_FILES"),
            *of("analytics.intake.limits", "MAX_LINES", 10**6),
            *of("analytics.intake.limits", "MAX_UNPACKED_BYTES", GIB),
            *of("analytics.intake.limits", "MAX_DAYS"),
        ],
        "A log's line, and an archive's growth": [
            *of("analytics.sessionizer.sources", "MAX_LINE_BYTES", KIB),
            *of("analytics.sessionizer.sources", "MAX_EXPANSION"),
            *of("analytics.sessionizer.sources", "EXPANSION_ALLOWANCE", MIB),
        ],
        "A topology in Parquet": of("analytics.intake.limits", "MAX_TOPOLOGY_ROWS", 10**6),
    }


def epubs():
    limits = "shop.epub.limits"
    return {
        "The file": of(limits, "ENTRIES"),
        "Unpacked": of(limits, "UNPACKED_MEGABYTES EXPANSION_FROM_MEGABYTES EXPANSION"),
        "Text and markup": of(limits, "MARKUP_MEGABYTES TAGS NESTING"),
        "Chapters": of(limits, "CHAPTERS CHAPTER_MEGABYTES COPIED_NOTE_MEGABYTES"),
        "Pictures": of(limits, "PICTURES MEGAPIXELS STORED_PICTURE_MEGABYTES"),
        "SVG": [
            *of(limits, "DRAWING_SECONDS SECONDS_PER_DRAWING"),
            *of(limits, "MEMORY_PER_DRAWING", GIB),
        ],
    }


def members():
    return {
        "Username, name, email, about you": lengths("accounts.Member", "username name email bio"),
        "Sessions": of("accounts.sessions", "MAX_SESSIONS"),
        "Tokens": of("accounts.tokens", "MAX_OWN MAX_TOKEN_NAME MAX_DAYS"),
        "Remembered searches": [
            *of("shop.search.history", "MAX_SEARCHES"),
            resolve_name("shop.search.history:RETENTION").days,
        ],
        "Books and shelves": of("social.shelves.services", "MAX_BOOKS MAX_SHELVES"),
        "A shelf's name, and a review": of("social.shelves.models", "MAX_SHELF_NAME MAX_REVIEW"),
        "The feed": of("social.feed.queries", "MOST_FOLLOWED"),
        "Books for you": of("social.recommendations.books", "LONGEST"),
    }


def shop():
    checkout = "shop.checkout.forms:ChoicesForm"
    return {
        "A book's SKU, title, language and description": [
            *lengths("shop.Book", "sku title language"),
            *of("shop.catalogue.models", "MAX_DESCRIPTION"),
        ],
        "Its authors, and its tags": [
            *of("shop.catalogue.names", "MAX_NAMES"),
            *lengths("shop.Author", "name"),
            *lengths("shop.Tag", "name"),
        ],
        "Its stock": of("shop.catalogue.models", "MAX_STOCK"),
        "Names merged at once": of("shop.catalogue.admin", "MAX_MERGED"),
        "A chapter's title, Markdown and pictures": [
            *typed("shop.chapters.forms:ChapterForm", "title"),
            *of("shop.chapters.markdown", "MAX_CHARACTERS"),
            *of("shop.chapters.services", "MAX_PICTURES"),
            *of("shop.chapters.markdown", "MAX_LABEL"),
            *of("shop.chapters.forms", "MAX_YEARS_AHEAD"),
        ],
        "The shop's name, address, pickup note and bank details": lengths(
            "shop.Storefront", "name address pickup_note bank_details"
        ),
        "A policy's title and text": lengths("shop.PolicyPage", "title body"),
        "A cart": [
            *of("shop.cart.cart", "MAX_LINES MAX_QUANTITY"),
            resolve_name("shop.cart.cart:CART").seconds / DAY,
            *of("shop.cart.services", "MAX_SAVED"),
        ],
        "A buyer's name, email, phone and note": typed(checkout, "name email phone note"),
        "Street, town, region and postcode": typed(checkout, "street city region postcode"),
        "At the desk: a note, a reason, a reference": [
            *typed("shop.desk.forms:NoteForm", "text"),
            *typed("shop.desk.forms:CancelForm", "reason"),
            *typed("shop.desk.forms:ReferenceForm", "reference"),
        ],
        "Carrier, tracking number and link": typed(
            "shop.desk.forms:TrackingForm", "carrier tracking_number tracking_url"
        ),
        "Orders marked ready or printed at once": of("shop.desk.views", "AT_A_TIME"),
    }


def search():
    prefix, in_a_set = of("shop.search.phrases", "MAX_PREFIX MAX_SET")
    shared, unshared = of("shop.search.phrases", "MAX_SHARED MAX_UNSHARED")
    return {
        "A search, also as it is typed": [
            *of("shop.search.queries", "MAX_QUERY_LENGTH"),
            *of("shop.catalogue.tag_expression", "MAX_TERMS"),
        ],
        "A shared phrase": of("shop.search.models", "MAX_PHRASE"),
        "A prefix with a set of its own": [prefix],
        "Phrases in a set": [in_a_set],
        "Shared phrases": [shared, shared * prefix],
        "Counted phrases not yet shared": [unshared],
        "People counted for a phrase": of("shop.search.phrases", "MAX_OF_EACH_KIND") * 2,
        "Searches waiting in Redis": of("shop.search.backlog", "MAX_WAITING"),
    }


def messages():
    return {
        "A message": [
            *of("messenger.conversations.services", "MAX_LENGTH"),
            *of("messenger.conversations.links", "MAX_LINKS"),
        ],
        "A group": of("messenger.conversations.groups", "MAX_MEMBERS MAX_TITLE"),
        "A search of messages": of("messenger.conversations.search", "MAX_LENGTH MAX_WORDS"),
        "A report's note": of("accounts.moderation.models", "MAX_NOTE"),
        "A club's name and description": of("messenger.clubs.services", "MAX_NAME MAX_DESCRIPTION"),
        "Clubs that a member has founded, and is in": [
            *of("messenger.clubs.services", "MAX_FOUNDED"),
            *of("messenger.clubs.queries", "MAX_JOINED"),
        ],
        "Moderators of a club": of("messenger.clubs.services", "MAX_MODERATORS"),
    }


def analytics():
    upload = "analytics.intake.forms:UploadForm"
    return {
        "A report": [
            *of("analytics.reports.selection", "MAX_DAYS", 366),
            *of("analytics.visits.summaries", "KEPT_NAMES"),
            *of("analytics.visits.summaries", "KEPT_CHAPTERS"),
        ],
        "Its export": [
            *of("analytics.reports.visits", "MAX_EXPORTED"),
            *of("analytics.reports.overview", "MAX_EXPORTED"),
        ],
        "Findings, and patterns": [
            *of("analytics.reports.findings", "SAMPLED_HITS"),
            *of("analytics.reports.findings", "SAMPLED_HITS"),
        ],
        "A path": of("analytics.sessionizer.methods.base", "MAX_PATH_PAGES"),
        "An import's log format, proxies, parameters and paths": [
            *set(typed(upload, "log_format trusted_proxies keep_query exclude")),
            *of("analytics.intake.limits", "MAX_EXCLUDED"),
        ],
        "Log lines waiting in Redis": [
            *of("analytics.logs.queue", "MAX_LINES"),
            *of("analytics.logs.queue", "MAX_BYTES", MIB),
        ],
        "Counted in a day from one address's guests and unconfirmed members": of(
            "analytics.counters.services", "MAX_VIEWERS_PER_NETWORK MAX_SEARCHES_PER_NETWORK"
        ),
        "Counters waiting in Redis": of("analytics.counters.tallies", "MAX_WAITING"),
    }


def documented():
    """The numbers in each row's second cell, by its first."""
    without_links = re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", PAGE.read_text())
    return {
        what: [int(number.replace(",", "")) for number in numbers]
        for what, at_most in re.findall(r"^\| (.+?) \| (.+?) \|", without_links, re.MULTILINE)
        if (numbers := re.findall(r"\d[\d,]*", at_most))
    }


def test_the_page_of_limits_gives_the_numbers_that_are_enforced(monkeypatch):
    monkeypatch.setenv(PROCESS_NAME, "web")  # Only there is a statement's time limited.
    tables = requests, rates, uploads, epubs, members, shop, search, messages, analytics
    assert documented() == {what: numbers for table in tables for what, numbers in table().items()}
