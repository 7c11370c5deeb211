import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models


def store_entries(apps: Apps, schema_editor: object) -> None:
    """What a track takes used to follow from whether it has a fixed recipe."""
    Track = apps.get_model("flawboard_site", "Track")
    with_recipe = [track.pk for track in Track.objects.all() if track.generation]
    Track.objects.filter(pk__in=with_recipe).update(entries="training-set")


class Migration(migrations.Migration):

    dependencies = [
        ('flawboard_site', '0012_job_turns_and_outages'),
    ]

    operations = [
        migrations.AddField(
            model_name='split',
            name='handed_out',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='split',
            name='marked_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name='split',
            name='withheld',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='submission',
            name='hardware',
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name='submission',
            name='latency_ms',
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name='submission',
            name='latency_p95_ms',
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name='submission',
            name='memory_mb',
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name='submission',
            name='model_file',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='flawboard_site.storedfile'),
        ),
        migrations.AddField(
            model_name='submission',
            name='model_name',
            field=models.CharField(blank=True, max_length=255),
        ),
        migrations.AddField(
            model_name='submission',
            name='reproduced_within',
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name='submission',
            name='reproduces',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='reproductions', to='flawboard_site.submission'),
        ),
        migrations.AddField(
            model_name='submission',
            name='tolerance',
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name='track',
            name='entries',
            field=models.CharField(default='predictions', max_length=20),
        ),
        migrations.AddField(
            model_name='track',
            name='max_latency_ms',
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name='user',
            name='added_by_operator',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='worker',
            name='sandbox',
            field=models.JSONField(null=True),
        ),
        migrations.AlterField(
            model_name='submission',
            name='status',
            field=models.CharField(choices=[('waiting', 'Waiting'), ('scoring', 'Scoring'), ('scored', 'Scored'), ('valid', 'Valid'), ('refused', 'Refused'), ('failed', 'Failed'), ('crashed', 'Crashed'), ('cancelled', 'Cancelled')], default='waiting', max_length=10),
        ),
        migrations.CreateModel(
            name='ModelRun',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('subsets', models.JSONField()),
                ('is_try', models.BooleanField()),
                ('status', models.CharField(choices=[('waiting', 'Waiting'), ('done', 'Done'), ('crashed', 'Crashed')], default='waiting', max_length=10)),
                ('starts', models.PositiveSmallIntegerField(default=0)),
                ('reason', models.TextField(blank=True)),
                ('details', models.TextField(blank=True)),
                ('log', models.TextField(blank=True)),
                ('outcome', models.JSONField(default=dict)),
                ('predictions', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='flawboard_site.storedfile')),
                ('split', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='flawboard_site.split')),
                ('submission', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='model_runs', to='flawboard_site.submission')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Drawing',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('file', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='flawboard_site.storedfile')),
                ('image', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='flawboard_site.image')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='drawings', to='flawboard_site.modelrun')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.RunPython(store_entries, migrations.RunPython.noop),
    ]
