import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('flawboard_site', '0014_awaited_teams_and_join_order'),
    ]

    operations = [
        migrations.AddField(
            model_name='upload',
            name='used_at',
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
    ]
