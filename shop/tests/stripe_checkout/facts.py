"""Fresh readings from SQL."""

from accounts.models import Mail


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
