"""Tags as chips. The HTML is built here because templates would take a third of a page's time."""

from html import escape

from django import template
from django.utils.formats import get_format
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from shop.catalogue.models import Tag
from shop.search.chips import ChosenChip, OfferedChip

register = template.Library()


@register.simple_tag
def tag_chips(tags: list[Tag]) -> SafeString:
    def chip(tag: Tag) -> str:
        address, name = escape(tag.get_absolute_url()), escape(tag.name)
        return f'<li class="chip"><a href="{address}"><bdi>{name}</bdi></a></li>'

    return SafeString("".join(map(chip, tags)))


@register.simple_tag
def offered_chips(offers: list[OfferedChip]) -> SafeString:
    title, label = escape(_("Leave these out")), _("Exclude %(name)s")
    separator = escape(get_format("THOUSAND_SEPARATOR"))

    def chip(offer: OfferedChip) -> str:
        count = f"{offer.count:,}".replace(",", separator)
        return (
            f'<li class="chip"><a href="{escape(offer.include_url)}" rel="nofollow">'
            f'<bdi>{escape(offer.name)}</bdi> <span class="count">{count}</span></a> '
            f'<a class="exclude" href="{escape(offer.exclude_url)}" rel="nofollow" title="{title}" '
            f'aria-label="{escape(label % {"name": offer.name})}">−</a></li>'
        )

    return SafeString("".join(map(chip, offers)))


@register.simple_tag
def chosen_chips(clauses: list[list[ChosenChip]]) -> SafeString:
    both = _("and"), _("and: change to or"), _("Change to or")
    either = _("or"), _("or: change to and"), _("Change to and")
    remove, negation = escape(_("Remove")), escape(_("not"))

    def chip(tag: ChosenChip) -> str:
        style, prefix = (" negated", f"{negation} ") if tag.negated else ("", "")
        return (
            f"{_operator(tag.switch_url, *either) if tag.after_or else ''}"
            f'<a class="chip on{style}" rel="nofollow" href="{escape(tag.remove_url)}">'
            f'<span class="unseen">{remove} </span>{prefix}<bdi>{escape(tag.name)}</bdi> '
            '<span aria-hidden="true">×</span></a> '
        )

    def clause(tags: list[ChosenChip]) -> str:
        style = " either" if len(tags) > 1 else ""
        return (
            f"{_operator(tags[0].switch_url, *both) if tags[0].switch_url else ''}"
            f'<span class="clause{style}">{"".join(map(chip, tags))}</span> '
        )

    return SafeString("".join(map(clause, clauses)))


def _operator(url: str, word: str, label: str, title: str) -> str:
    return (
        f'<a class="operator" rel="nofollow" href="{escape(url)}" aria-label="{escape(label)}" '
        f'title="{escape(title)}">{escape(word)}</a> '
    )
