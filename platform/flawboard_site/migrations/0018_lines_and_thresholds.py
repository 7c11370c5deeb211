from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("flawboard_site", "0017_image_metadata"),
    ]

    operations = [
        migrations.AddField(model_name="submission", name="threshold", field=models.FloatField(null=True)),
        migrations.AddField(model_name="track", name="line", field=models.JSONField(null=True)),
    ]
