"""Gives authors the keys in which the dots and spaces of initials make no difference."""

import re
from typing import Any

from django.db import migrations

INITIAL = re.compile(r"\b([^\W\d])\. ?")


def rekey(apps: Any, schema_editor: Any) -> None:
    Author, FormerName = apps.get_model("shop", "Author"), apps.get_model("shop", "FormerName")
    # Of two spellings, the second keeps its old key. Both stay, for the owner to merge.
    for pk, old in Author.objects.filter(key__contains=".").order_by("pk").values_list("pk", "key"):
        key = INITIAL.sub(r"\1 ", old).strip()
        if not Author.objects.filter(key=key).exists():
            Author.objects.filter(pk=pk).update(key=key)
    former = FormerName.objects.filter(key__contains=".").exclude(author=None)
    for pk, old in former.values_list("pk", "key"):
        FormerName.objects.filter(pk=pk).update(key=INITIAL.sub(r"\1 ", old).strip())


class Migration(migrations.Migration):
    dependencies = [("shop", "0020_moving_in")]

    operations = [migrations.RunPython(rekey, migrations.RunPython.noop, atomic=True)]
