import django.db.models.deletion
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps


def keep_acceptances(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Which wording someone accepted was not recorded, so those who have joined are not asked again."""
    for challenge in apps.get_model("flawboard_site", "Challenge").objects.exclude(rules=""):
        challenge.registrations.update(rules=challenge.rules)


def record_practice_bases(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A practice run had one evaluation."""
    evaluations = apps.get_model("flawboard_site", "Evaluation").objects.filter(submission=models.OuterRef("pk"))
    scored = apps.get_model("flawboard_site", "Submission").objects.filter(models.Exists(evaluations))
    scored.filter(purpose="practice").update(basis=models.Subquery(evaluations.values("basis")[:1]))


class Migration(migrations.Migration):

    dependencies = [
        ('flawboard_site', '0002_range_frames'),
    ]

    operations = [
        migrations.AddField(
            model_name='phase',
            name='scorer_version',
            field=models.PositiveIntegerField(default=1),
        ),
        migrations.AddField(
            model_name='registration',
            name='rules',
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name='submission',
            name='basis',
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name='track',
            name='rescoring_halted',
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name='submission',
            name='purpose',
            field=models.CharField(choices=[('entry', 'Enter it on the board'), ('check', 'Only check the file (free)'), ('practice', 'Practise on a labelled split (free)'), ('unranked', 'For organizers: score it, and keep it off the boards'), ('seed', 'Predictions of a model that was trained on a data-generation entry')], default='entry', max_length=10),
        ),
        migrations.CreateModel(
            name='Rescored',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('basis', models.CharField(max_length=64)),
                ('warnings', models.JSONField(default=list)),
                ('counts', models.JSONField(default=dict)),
                ('refusal', models.TextField(blank=True)),
                ('loses_rank', models.BooleanField(default=False)),
                ('confirmed', models.BooleanField(default=False)),
                ('submission', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='rescored', to='flawboard_site.submission')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('submission', 'basis'), name='rescored_once')],
            },
        ),
        migrations.RunPython(keep_acceptances, migrations.RunPython.noop),
        migrations.RunPython(record_practice_bases, migrations.RunPython.noop),
    ]
