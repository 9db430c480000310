"""Until now, a shelf's audience was only written to its books. It is read back from them.

A shelf takes the widest audience among its books, so nobody gains or loses sight of a book.
"""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Exists, F, Min, OuterRef, Q

STANDARD = {
    "all": Q(),
    **{status: Q(status=status) for status in ("want-to-read", "reading", "read")},
    "liked": Q(is_liked=True),
    "reviewed": Q(review__isnull=False),
}


def fill(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    entries = apps.get_model("social", "Entry").objects
    shelves = apps.get_model("social", "Shelf").objects
    standard = apps.get_model("social", "StandardShelf")

    entries.exclude(audience="everyone").update(own_audience=F("audience"))

    # An empty shelf's name was hidden, so it ends as Only me.
    held = entries.filter(shelves=OuterRef("pk"))
    shelves.filter(~Exists(held.filter(audience="everyone"))).update(audience="followers")
    shelves.filter(~Exists(held.exclude(audience="only-me"))).update(audience="only-me")

    # A book that the reader shelved, and still offers to share, shows no choice of its member's.
    chosen = entries.filter(offered_at=None)
    chosen = chosen.filter(member__in=chosen.exclude(audience="everyone").values("member"))
    libraries: dict[int, str] = {}
    for key, rule in STANDARD.items():
        # In alphabetical order, the audiences run from the widest to the narrowest.
        widest = dict(chosen.filter(rule).values_list("member").annotate(Min("audience")))
        standard.objects.bulk_create(
            [
                standard(member_id=member, key=key, audience=audience)
                for member, audience in widest.items()
                if audience != libraries.get(member, "everyone")  # Else All covers it.
            ],
            batch_size=1000,
        )
        if key == "all":
            libraries = widest


class Migration(migrations.Migration):
    dependencies = [("social", "0011_shelf_audiences")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop, atomic=True)]
