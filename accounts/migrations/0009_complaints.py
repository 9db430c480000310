from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("accounts", "0008_several_reports_each")]

    operations = [
        migrations.AlterModelOptions(
            name="report",
            options={
                "default_permissions": (),
                "permissions": [("moderate", "Can read and decide complaints")],
                "verbose_name": "complaint",
                "verbose_name_plural": "complaints",
            },
        ),
    ]
