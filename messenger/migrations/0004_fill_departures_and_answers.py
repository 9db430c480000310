"""Works out from the stored messages what the new columns hold. No post becomes public."""

from typing import Any

from django.db import migrations
from django.db.models import Exists, F, Max, OuterRef, Q


def fill_groups(apps: Any, schema_editor: Any) -> None:
    Delivery, Departure = (apps.get_model("messenger", name) for name in ("Delivery", "Departure"))
    for group in apps.get_model("messenger", "Conversation").objects.filter(kind="group"):
        delivered = Delivery.objects.filter(message__conversation=group)
        gone = {
            *delivered.values_list("inbox", flat=True).distinct(),
            *group.messages.exclude(sender=None).values_list("sender", flat=True).distinct(),
        }.difference(group.seats.values_list("member", flat=True))
        Departure.objects.bulk_create(Departure(conversation=group, member_id=pk) for pk in gone)
        naming = group.messages.filter(is_event=True, text__endswith=f"“{group.title}”")
        if seq := naming.aggregate(last=Max("seq"))["last"]:
            group.named_in = seq
            group.save(update_fields=["named_in"])


def fill_answers(apps: Any, schema_editor: Any) -> None:
    for conversation in apps.get_model("messenger", "Conversation").objects.filter(kind="order"):
        buyer = conversation.seats.filter(role="member").values_list("member", flat=True)
        answers = conversation.messages.exclude(sender__in=list(buyer))
        conversation.answered_seq = answers.aggregate(last=Max("seq", default=0))["last"]
        conversation.save(update_fields=["answered_seq"])


def recount_unread(apps: Any, schema_editor: Any) -> None:
    """Deleted messages, and those that a later block hid, were counted as unread."""
    Block, Delivery = apps.get_model("social", "Block"), apps.get_model("messenger", "Delivery")
    seats = apps.get_model("messenger", "Seat").objects.select_related("conversation")
    for seat in seats.filter(read_seq__lt=F("conversation__last_seq")):
        kind, member = seat.conversation.kind, seat.member_id
        skipped = Q(sender=member) | Q(deleted_at__isnull=False)
        if kind in ("group", "club"):
            skipped |= Q(sender__in=Block.objects.filter(blocker=member).values("blocked"))
            if seat.role != "moderator":
                skipped |= Q(sender__in=Block.objects.filter(blocked=member).values("blocker"))
        if kind == "group":
            skipped |= ~Q(Exists(Delivery.objects.filter(message=OuterRef("pk"), inbox=member)))
        count = seat.conversation.messages.filter(skipped, seq__gt=seat.read_seq).count()
        if count != seat.own_unread:
            seat.own_unread = count
            seat.save(update_fields=["own_unread"])


class Migration(migrations.Migration):
    dependencies = [("messenger", "0003_departures_and_answers"), ("social", "0001_initial")]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (fill_groups, fill_answers, recount_unread)
    ]
