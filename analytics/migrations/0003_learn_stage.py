from django.db import migrations, models

STAGES = [(name, name) for name in ("prepare", "map", "learn", "reduce", "merge", "publish")]


class Migration(migrations.Migration):
    dependencies = [("analytics", "0002_sessionizer_runs")]

    operations = [
        migrations.AlterField(model, "stage", models.CharField(choices=STAGES, max_length=16))
        for model in ("part", "run")
    ]
