from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

import social.graph.strength

SECONDS = {
    "mysql": "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', since) / 1e6",
    "sqlite": "(julianday(since) - julianday('1970-01-01')) * 86400",
}


def fill(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    seconds = SECONDS[schema_editor.connection.vendor]
    schema_editor.execute(
        "UPDATE social_follow SET first_strength = "
        f"CASE WHEN active_at = since THEN strength ELSE {seconds} / (90 * 86400) END"
    )


class Migration(migrations.Migration):
    dependencies = [("social", "0007_libraries")]

    operations = [
        migrations.AddField(
            model_name="follow",
            name="first_strength",
            field=social.graph.strength.FirstStrengthField(default=0.0, editable=False),
        ),
        migrations.RunPython(fill, migrations.RunPython.noop, atomic=False),
        migrations.AddIndex(
            model_name="follow",
            index=models.Index(
                fields=["follower", "first_strength", "followed", "since"], name="began_out"
            ),
        ),
        migrations.AddIndex(
            model_name="follow",
            index=models.Index(
                fields=["followed", "first_strength", "follower", "since"], name="began_in"
            ),
        ),
    ]
