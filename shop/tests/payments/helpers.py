"""Fresh readings from SQL."""

from django.utils import timezone

from accounts.models import Mail
from shop.desk.sales import LAYOUTS, DateRange, read_entries, takings


def fresh(row):
    return type(row).objects.get(pk=row.pk)


def history(order):
    return list(order.events.exclude(kind="note").values_list("kind", flat=True))


def notes(order):
    return list(order.events.filter(kind="note").values_list("detail", flat=True))


def refunds_of(order):
    return [(str(refund.amount), refund.state) for refund in order.refunds.all()]


def subjects():
    return list(Mail.objects.order_by("pk").values_list("subject", flat=True))


def mail_about(words):
    return Mail.objects.get(subject__contains=words)


def books_today():
    """Today's takings, and the kind and total of each row of the export."""
    today = DateRange(timezone.localdate(), timezone.localdate())
    kept = sum(sums.net for sums in takings(today).values())
    for layout in LAYOUTS.values():
        assert sum(row[-1] for row in layout.rows(read_entries(today, with_lines=True))) == kept
    return kept, [
        (row[2], row[-1]) for row in LAYOUTS["order"].rows(read_entries(today, with_lines=True))
    ]
