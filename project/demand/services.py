"""Saving and deleting an order list."""

from collections.abc import Mapping

from django.db import IntegrityError
from django.utils.translation import gettext as _

from core.db import atomic_write
from core.errors import Conflict, Invalid
from project.demand.models import Reorder
from project.demand.queries import next_list_number
from shop.catalogue.models import Edition


@atomic_write
def save_list(number: int, copies: Mapping[int, int]) -> None:
    """`copies` is by edition. `number` is the page's, so an older page orders nothing twice."""
    outdated = Conflict(_("The order lists changed after you opened the page. Look again."))
    if number != next_list_number():
        raise outdated
    editions = Edition.objects.filter(pk__in=[pk for pk, count in copies.items() if count])
    lines = [Reorder(number=number, edition=each, copies=copies[each.pk]) for each in editions]
    if not lines:
        raise Invalid(_("Give a number of copies for at least one book."))
    try:
        Reorder.objects.bulk_create(lines)
    except IntegrityError as error:
        raise outdated from error


def delete_list(number: int) -> None:
    """Its rows stay, so that no later list takes the number that an older page still shows."""
    Reorder.objects.filter(number=number).update(copies=0)
