import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models


def forget_samples(apps: Apps, schema_editor: object) -> None:
    """They lack their contents, and are packed again when they are next asked for."""
    apps.get_model("flawboard_site", "Package").objects.filter(sample=True).delete()


class Migration(migrations.Migration):

    dependencies = [
        ('flawboard_site', '0015_upload_last_use'),
    ]

    operations = [
        migrations.AddField(
            model_name='package',
            name='contents',
            field=models.JSONField(default=list),
        ),
        migrations.CreateModel(
            name='ScreenPicture',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('layer', models.CharField(max_length=10)),
                ('source', models.CharField(db_index=True, max_length=100)),
                ('urgent', models.BooleanField(default=False)),
                ('media_type', models.CharField(blank=True, max_length=20)),
                ('unreadable', models.BooleanField(default=False)),
                ('file', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='flawboard_site.storedfile')),
                ('image', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='screen_pictures', to='flawboard_site.image')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('image', 'layer'), name='screen_pictures')],
            },
        ),
        migrations.RunPython(forget_samples, migrations.RunPython.noop),
    ]
