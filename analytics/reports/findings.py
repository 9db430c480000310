"""The Findings and Patterns pages, which put what `analytics.findings` mines into words."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from urllib.parse import quote

from django.conf import settings
from django.http import HttpRequest
from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from analytics.findings import back_outs, detours, mining
from analytics.findings.back_outs import BackOut
from analytics.findings.detours import Detour
from analytics.findings.mining import Cluster
from analytics.findings.sample import Sample, draw_sample
from analytics.reports import cells
from analytics.reports.report import TOP, Report, Row, Table
from analytics.reports.selection import Selection
from analytics.sessionizer.errors import SessionizerError
from analytics.sessionizer.report import humanize
from analytics.visits.models import Site
from analytics.visits.tables import VISITS, scan
from core.http import absolute_url
from shop.catalogue.models import Book
from shop.catalogue.queries import books_by_sku

# The most hits that each page studies.
FINDINGS_SAMPLE = 200_000
PATTERNS_SAMPLE = 125_000
SHOWN_FINDINGS = 5  # Of each kind.
# A group is described by what at least these shares of its visits did.
MOST, SOME = 0.6, 0.2
_ACTIVITIES = {
    "home": gettext_lazy("see the home page"),
    "browse": gettext_lazy("browse or search"),
    "book": gettext_lazy("look at a book"),
    "chapter": gettext_lazy("read chapters"),
    "ranking": gettext_lazy("see the ranking"),
    "cart": gettext_lazy("open the cart"),
    "checkout": gettext_lazy("go to the checkout"),
    "order": gettext_lazy("open an order"),
    "library": gettext_lazy("open their library"),
    "people": gettext_lazy("look at members"),
    "messages": gettext_lazy("open their messages"),
    "account": gettext_lazy("open their account"),
    "other": gettext_lazy("open other pages"),
}

_BOOK_PAGE = re.compile(r"/books/([^/]+)/(?:read/([0-9]+)/)?")


class _Titles:
    """Calls this site's books by their titles, and any other page by its path."""

    def __init__(self, site: Site, pages: Iterable[str]) -> None:
        self._known: dict[str, str] = {}
        if not site.is_own:
            return
        self._known = {
            "/": _("Home"),
            "/books/": _("Browse and search"),
            "/ranking/": _("Ranking"),
            "/cart/": _("Cart"),
            "/checkout/": _("Checkout"),
            "/checkout/review/": _("Order review"),
        }
        found = [match for page in set(pages) if (match := _BOOK_PAGE.fullmatch(page))]
        books = books_by_sku(Book.objects.only("sku", "title"), {match[1] for match in found})
        titles = {sku: book.title for sku, book in books.items()}
        for match in found:
            if title := titles.get(match[1]):
                chapter = _("%(book)s, chapter %(number)s") % {"book": title, "number": match[2]}
                self._known[match[0]] = chapter if match[2] else title

    def of(self, page: str) -> str:
        return self._known.get(page) or humanize.page(page)

    def is_book(self, page: str) -> bool:
        match = _BOOK_PAGE.fullmatch(page)
        return page in self._known and match is not None and not match[2]

    def route(self, steps: Iterable[tuple[str, bool]]) -> cells.Formatted:
        """A spreadsheet gets the paths."""
        words = [(_("Back to %s") if is_back else "%s", page) for page, is_back in steps]
        return cells.Formatted(
            " → ".join(form % self.of(page) for form, page in words),
            " → ".join(form % page for form, page in words),
        )


def _example(selection: Selection, sample: Sample, visit: int) -> cells.Formatted:
    day, number = sample.day_and_number(visit)
    visits = scan([d for d in selection.days if d.day == day], "visits", VISITS)
    found = visits.slice(number - 1, 1).select("visitor", "start").collect().row(0, named=True)
    url = cells.visit_url(selection, day, found)
    return cells.Formatted(cells.as_text(found["start"]), url, url)


def _fraction(share: float) -> cells.Formatted:
    return cells.Formatted(humanize.share(round(share * 10**6), 10**6), round(Decimal(share), 6))


def _sample_notes(selection: Selection, sample: Sample) -> list[str]:
    """Tells the reader which visits the figures count."""
    counts = {"some": cells.as_text(sample.visits.height), "all": cells.as_text(sample.drawn_from)}
    if sample.is_whole:
        lines = [_("Visits studied: all %(all)s.") % counts]
    else:
        lines = [
            _(
                "From a sample of %(some)s of the %(all)s visits, spread through these days. "
                "Counts are of the sample. Choose fewer days to see rarer patterns."
            )
            % counts
        ]
    if not all(day.has_visits for day in selection.days):
        lines.append(
            _("Single visits are kept for %d days, so older days are left out.") % settings.RAW_DAYS
        )
    return lines


@dataclass(frozen=True)
class Finding:
    headline: str
    evidence: str
    change: str
    rates: list[tuple[str, cells.Formatted]]  # Its own rate, and the one to compare it with.
    examples: list[cells.Formatted]
    all_visits: str


def findings_report(request: HttpRequest, selection: Selection) -> Report:
    site = selection.site
    sample = draw_sample(site, selection.days, FINDINGS_SAMPLE, orders=False)
    notes = _sample_notes(selection, sample)
    backed = back_outs.find_back_outs(sample)
    try:
        missing = detours.find_detours(sample, partial(detours.existing_links, site))
    except SessionizerError:
        missing = []
        notes.append(_("The topology cannot be read, so missing links are not shown."))
    if missing and not detours.has_topology(site):
        notes.append(_("There is no topology, so a link that nobody clicked counts as missing."))
    named = [page for found in backed[:SHOWN_FINDINGS] for page in (found.page, found.came_from)]
    for detour in missing[:SHOWN_FINDINGS]:
        named += [detour.source, detour.target, *(page for page, _is_back in detour.way)]
    findings = _Findings(selection, sample, _Titles(site, named))
    tables = [findings.back_out_table(backed), findings.detour_table(missing)]
    shown = [
        map(findings.back_out, backed[:SHOWN_FINDINGS]),
        map(findings.detour, missing[:SHOWN_FINDINGS]),
    ]
    sections = [
        {"table": table, "findings": list(found), "has_more": count > SHOWN_FINDINGS}
        for table, found, count in zip(tables, shown, (len(backed), len(missing)), strict=True)
    ]
    return Report(tables, context={"sections": sections, "notes": notes})


@dataclass(frozen=True)
class _Findings:
    """Describes back-outs and detours, as cards for the page and as tables for export."""

    selection: Selection
    sample: Sample
    titles: _Titles

    def back_out(self, found: BackOut) -> Finding:
        usual = cells.share(found.peers_backed, found.peers_opened)
        words = {
            "page": self.titles.of(found.page),
            "before": self.titles.of(found.came_from),
            "backed": cells.as_text(found.backed),
            "opened": cells.as_text(found.opened),
            "peers_backed": cells.as_text(found.peers_backed),
            "peers_opened": cells.as_text(found.peers_opened),
            "kind": cells.kind_name(found.kind),
        }
        if self.titles.is_book(found.page):
            change = _(
                "Check its price, stock, cover and description, and that it is the book "
                "that “%(before)s” leads people to expect."
            )
        else:
            change = _("Check that it works, and gives what its link on “%(before)s” promises.")
        evidence = _(
            "%(backed)s of the %(opened)s visitors who clicked through to it went straight Back. "
            "On other pages of its kind (%(kind)s), %(peers_backed)s of %(peers_opened)s did."
        )
        return Finding(
            _("People back out of “%(page)s”") % words,
            evidence % words,
            change % words,
            [
                (_("This page"), cells.share(found.backed, found.opened)),
                (_("Pages like it"), usual),
            ],
            self._examples(found.examples),
            cells.report_url("visits", self.selection, through=found.page),
        )

    def detour(self, found: Detour) -> Finding:
        words = {
            "source": self.titles.of(found.source),
            "target": self.titles.of(found.target),
            "arrived": cells.as_text(found.arrived),
            "opened": cells.as_text(found.opened),
            "expected": cells.as_text(max(1, round(found.expected))),
            "way": self.titles.route(found.way).text,
        }
        evidence = _(
            "%(arrived)s of the %(opened)s visitors to “%(source)s” reached “%(target)s” the long "
            "way, most often by %(way)s. Chance would explain about %(expected)s."
        )
        change = _("Add a link to “%(target)s” on “%(source)s”.")
        if self.titles.is_book(found.source):
            link = f"[{words['target']}]({absolute_url(quote(found.target))})"
            change += " " + _("Put this in its description: %s") % link.replace("%", "%%")
        return Finding(
            _("People look for “%(target)s” after “%(source)s”") % words,
            evidence % words,
            change % words,
            [
                (_("Took the detour"), cells.share(found.arrived, found.opened)),
                (_("By chance"), _fraction(found.expected / found.opened)),
            ],
            self._examples(found.examples),
            cells.report_url("visits", self.selection, through=found.source),
        )

    def back_out_table(self, backed: list[BackOut]) -> Table:
        def rows() -> Iterator[Row]:
            for found in backed:
                rate = cells.share(found.backed, found.opened)
                usual = cells.share(found.peers_backed, found.peers_opened)
                counts: Row = [found.opened, found.backed, rate, usual]
                yield [found.page, found.came_from, *counts, *self._evidence_cells(found)]

        header = [_("Page"), _("Mostly from"), _("Visitors"), _("Went Back"), _("Rate")]
        return Table(
            "back-outs",
            _("Pages that people back out of"),
            [*header, _("Rate of its kind"), _("Corrected p-value"), _("Example")],
            rows,
            empty=_("No page stands out from others of its kind. A longer range may show more."),
        )

    def detour_table(self, missing: list[Detour]) -> Table:
        def rows() -> Iterator[Row]:
            for found in missing:
                counts: Row = [found.opened, found.arrived, round(Decimal(found.expected), 1)]
                way = self.titles.route(found.way)
                yield [found.source, found.target, way, *counts, *self._evidence_cells(found)]

        header = [_("From"), _("To"), _("Mostly by"), _("Visitors"), _("Took the detour")]
        return Table(
            "missing-links",
            _("Missing links"),
            [*header, _("By chance"), _("Corrected p-value"), _("Example")],
            rows,
            empty=_("No detour is taken more than chance explains. A longer range may show more."),
        )

    def _examples(self, visits: list[int]) -> list[cells.Formatted]:
        return [_example(self.selection, self.sample, visit) for visit in visits]

    def _evidence_cells(self, found: BackOut | Detour) -> Row:
        return [f"{found.p_value:.1e}", *self._examples(found.examples[:1])]


def patterns_report(request: HttpRequest, selection: Selection) -> Report:
    site = selection.site
    sample = draw_sample(site, selection.days, PATTERNS_SAMPLE, visitors=False, orders=site.is_own)
    tables = [_groups_table(selection, sample), _sequences_table(selection, sample)]
    if site.is_own:
        tables.append(
            _rules_table(sample, "book-rules", _("Books opened in the same visit"), "book")
        )
    tables.append(_rules_table(sample, "rules", _("Pages opened in the same visit")))
    return Report(tables, context={"notes": _sample_notes(selection, sample)})


def _groups_table(selection: Selection, sample: Sample) -> Table:
    is_shop = selection.site.is_own

    def rows() -> Iterator[Row]:
        for group in mining.find_clusters(sample):
            yield [
                describe_group(group),
                group.visits,
                cells.share(group.visits, sample.visits.height),
                *([group.orders] if is_shop else []),
                _example_link(selection, sample, group.examples[0]),
            ]

    return Table(
        "groups",
        _("Groups of visits"),
        [_("What they do"), _("Visits"), _("Share"), *[_("Orders")] * is_shop, _("Example")],
        rows,
        note=_("Visits that are alike in where they went, their length and their use of Back."),
        empty=_("It takes %d visits to form groups. Try a longer range.")
        % mining.MIN_VISITS_TO_CLUSTER,
    )


def describe_group(group: Cluster) -> str:
    places = sorted(group.places.items(), key=lambda place: -place[1])
    activities = [
        (str(_ACTIVITIES.get(place) or _("open %s") % cells.kind_name(place)), n)
        for place, n in places
    ]
    activities.append((_("go Back to try again"), group.went_back / group.visits))
    parts = []
    for sentence, least, below in ((_("They %s."), MOST, 2), (_("Some %s."), SOME, MOST)):
        if done := [activity for activity, share in activities if least <= share < below]:
            parts.append(sentence % get_text_list([*done], _("and")))
    length = ngettext("Usually %d page.", "Usually %d pages.", group.pages) % group.pages
    return " ".join([*parts, length])


def _example_link(selection: Selection, sample: Sample, visit: int) -> cells.Formatted:
    return replace(_example(selection, sample, visit), text=_("Visit"))


def _sequences_table(selection: Selection, sample: Sample) -> Table:
    def rows() -> Iterator[Row]:
        found = mining.find_sequences(sample)
        titles = _Titles(
            sample.site, (page for shown in found[:TOP] for page, _back in shown.steps)
        )
        for sequence in found:
            yield [
                titles.route(sequence.steps),
                sequence.visits,
                cells.share(sequence.visits, sample.visits.height),
                _example_link(selection, sample, sequence.example),
            ]

    return Table(
        "sequences",
        _("Frequent sequences"),
        [_("Pages in a row"), _("Visits"), _("Share"), _("Example")],
        rows,
        limit=TOP,
        note=_("Anywhere in a visit. Each visit counts once."),
        empty=_("No %d visits took the same steps. Try a longer range.") % mining.MIN_VISITS,
    )


def _rules_table(sample: Sample, name: str, title: str, kind: str | None = None) -> Table:
    def rows() -> Iterator[Row]:
        found = mining.find_rules(sample, kind)
        titles = _Titles(sample.site, (p for rule in found[:TOP] for p in (*rule.given, rule.then)))
        for rule in found:
            yield [
                cells.Formatted(" + ".join(map(titles.of, rule.given)), " + ".join(rule.given)),
                cells.Formatted(titles.of(rule.then), rule.then),
                rule.visits,
                _fraction(rule.support),
                _fraction(rule.confidence),
                cells.Formatted(f"{rule.lift:,.1f}×", round(Decimal(rule.lift), 4)),
            ]

    return Table(
        name,
        title,
        [_("Visits to"), _("Also open"), _("Visits"), _("Support"), _("Confidence"), _("Lift")],
        rows,
        limit=TOP,
        note=_(
            "Support is the share of all visits that opened both. Confidence is the share of "
            "visits to the first that opened the second, and lift is how many times the usual "
            "share that is."
        ),
        empty=_("None go together more than chance explains. Try a longer range."),
        text_columns=2,
    )
