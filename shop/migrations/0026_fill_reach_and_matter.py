from typing import Any

from django.db import migrations

from core.batches import batched
from shop.chapters.titles import is_matter_title
from shop.reader.models import END


def fill(apps: Any, schema_editor: Any) -> None:
    chapters, reach = apps.get_model("shop", "Chapter").objects, apps.get_model("shop", "Reach")
    matter = [pk for pk, title in chapters.values_list("pk", "title") if is_matter_title(title)]
    for some in batched(matter, 500):
        chapters.filter(pk__in=some).update(is_matter=True)
    places = apps.get_model("shop", "Place").objects.exclude(chapter=None)
    same = "member_id", "book_id", "chapter_id", "chapter_changed_at", "passage"
    for some in batched(places.iterator(), 500):
        reach.objects.bulk_create(
            reach(
                paragraph=END if place.share == 1 else place.paragraph,
                **{name: getattr(place, name) for name in same},
            )
            for place in some
        )


class Migration(migrations.Migration):
    dependencies = [("shop", "0025_reading_together")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
