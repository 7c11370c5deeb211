import django.contrib.auth.models
import django.contrib.auth.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
import flawboard_site.challenges.models
import flawboard_site.datasets.models
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('auth', '0012_alter_user_first_name_max_length'),
    ]

    operations = [
        migrations.CreateModel(
            name='Version',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('status', models.CharField(choices=[('importing', 'Importing'), ('failed', 'Failed'), ('blocked', 'Blocked'), ('ready', 'Ready'), ('published', 'Published')], default='importing', max_length=10)),
                ('message', models.TextField(blank=True)),
                ('digest', models.CharField(blank=True, max_length=64)),
                ('source_name', models.TextField()),
                ('labels_name', models.TextField(blank=True)),
                ('plan', models.JSONField(default=dict)),
                ('layout', models.CharField(blank=True, max_length=50)),
                ('layouts', models.JSONField(default=list)),
                ('tables', models.JSONField(default=list)),
                ('ranked_split', models.CharField(blank=True, max_length=100)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name='Dataset',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('slug', models.SlugField(unique=True)),
                ('title', models.CharField(max_length=200)),
                ('description', models.TextField(blank=True)),
                ('licence', models.CharField(blank=True, max_length=200)),
                ('subset_licences', models.JSONField(blank=True, default=dict)),
                ('credit', models.TextField(blank=True)),
                ('citation', models.TextField(blank=True)),
                ('terms', models.TextField(blank=True)),
                ('synthetic', models.BooleanField(default=False)),
                ('secret', models.BigIntegerField(default=flawboard_site.datasets.models.new_secret)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name='Hold',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('until', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='Keeper',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.UUIDField(default=uuid.uuid4)),
            ],
        ),
        migrations.CreateModel(
            name='Split',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('access', models.CharField(choices=[('labelled', 'Labelled'), ('unlabelled', 'Unlabelled'), ('hidden', 'Hidden')], max_length=10)),
                ('released', models.BooleanField(default=False)),
                ('size', models.PositiveIntegerField()),
                ('tasks', models.JSONField(default=list)),
                ('truth_hash', models.CharField(max_length=64)),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='StoredFile',
            fields=[
                ('sha256', models.CharField(max_length=64, primary_key=True, serialize=False)),
                ('size', models.BigIntegerField()),
                ('used_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='Worker',
            fields=[
                ('name', models.CharField(max_length=200, primary_key=True, serialize=False)),
                ('queues', models.JSONField()),
                ('ready', models.BooleanField()),
                ('seen_at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='User',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('password', models.CharField(max_length=128, verbose_name='password')),
                ('last_login', models.DateTimeField(blank=True, null=True, verbose_name='last login')),
                ('is_superuser', models.BooleanField(default=False, help_text='Designates that this user has all permissions without explicitly assigning them.', verbose_name='superuser status')),
                ('username', models.CharField(error_messages={'unique': 'A user with that username already exists.'}, help_text='Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.', max_length=150, unique=True, validators=[django.contrib.auth.validators.UnicodeUsernameValidator()], verbose_name='username')),
                ('first_name', models.CharField(blank=True, max_length=150, verbose_name='first name')),
                ('last_name', models.CharField(blank=True, max_length=150, verbose_name='last name')),
                ('email', models.EmailField(blank=True, max_length=254, verbose_name='email address')),
                ('is_staff', models.BooleanField(default=False, help_text='Designates whether the user can log into this admin site.', verbose_name='staff status')),
                ('is_active', models.BooleanField(default=True, help_text='Designates whether this user should be treated as active. Unselect this instead of deleting accounts.', verbose_name='active')),
                ('date_joined', models.DateTimeField(default=django.utils.timezone.now, verbose_name='date joined')),
                ('is_organizer', models.BooleanField(default=False)),
                ('wants_mail', models.BooleanField(default=True)),
                ('groups', models.ManyToManyField(blank=True, help_text='The groups this user belongs to. A user will get all permissions granted to each of their groups.', related_name='user_set', related_query_name='user', to='auth.group', verbose_name='groups')),
                ('user_permissions', models.ManyToManyField(blank=True, help_text='Specific permissions for this user.', related_name='user_set', related_query_name='user', to='auth.permission', verbose_name='user permissions')),
            ],
            options={
                'verbose_name': 'user',
                'verbose_name_plural': 'users',
                'abstract': False,
            },
            managers=[
                ('objects', django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name='Audit',
            fields=[
                ('version', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='audit', serialize=False, to='flawboard_site.version')),
                ('findings', models.JSONField(default=list)),
                ('comparisons', models.JSONField(default=list)),
                ('changes', models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name='Challenge',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('slug', models.SlugField(unique=True)),
                ('title', models.CharField(max_length=200)),
                ('summary', models.CharField(blank=True, max_length=300)),
                ('description', models.TextField(blank=True)),
                ('rules', models.TextField(blank=True)),
                ('visibility', models.CharField(choices=[('draft', 'Draft: organizers only'), ('public', 'Public'), ('invitation', 'By invitation'), ('sealed', 'Sealed: by invitation, and teams cannot see one another')], default='draft', max_length=10)),
                ('needs_approval', models.BooleanField(default=False)),
                ('max_team_size', models.PositiveSmallIntegerField(default=10)),
                ('invitation', models.CharField(default=flawboard_site.challenges.models.new_code, max_length=32, unique=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('organizers', models.ManyToManyField(related_name='organized', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Announcement',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('title', models.CharField(max_length=200)),
                ('body', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('challenge', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='announcements', to='flawboard_site.challenge')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.AddField(
            model_name='version',
            name='dataset',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='versions', to='flawboard_site.dataset'),
        ),
        migrations.AddField(
            model_name='dataset',
            name='challenges',
            field=models.ManyToManyField(related_name='datasets', to='flawboard_site.challenge'),
        ),
        migrations.AddField(
            model_name='dataset',
            name='owners',
            field=models.ManyToManyField(related_name='datasets', to=settings.AUTH_USER_MODEL),
        ),
        migrations.CreateModel(
            name='Acceptance',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('terms', models.TextField()),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='acceptances', to=settings.AUTH_USER_MODEL)),
                ('dataset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='acceptances', to='flawboard_site.dataset')),
            ],
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('action', models.CharField(max_length=200)),
                ('details', models.JSONField(default=dict)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('actor', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('challenge', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='events', to='flawboard_site.challenge')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=20)),
                ('subject', models.BigIntegerField()),
                ('queue', models.CharField(max_length=20)),
                ('status', models.CharField(choices=[('waiting', 'Waiting'), ('running', 'Running'), ('done', 'Done'), ('failed', 'Failed')], default='waiting', max_length=10)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('due_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('claim', models.UUIDField(null=True)),
                ('worker', models.CharField(blank=True, max_length=200)),
                ('lease_until', models.DateTimeField(null=True)),
                ('expired_claims', models.PositiveSmallIntegerField(default=0)),
                ('stage', models.CharField(blank=True, max_length=100)),
                ('done', models.BigIntegerField(default=0)),
                ('total', models.BigIntegerField(default=0)),
                ('message', models.TextField(blank=True)),
                ('started_at', models.DateTimeField(null=True)),
                ('finished_at', models.DateTimeField(null=True)),
            ],
            options={
                'indexes': [models.Index(fields=['status', 'queue', 'id'], name='flawboard_s_status_97aa60_idx'), models.Index(fields=['kind', 'subject'], name='flawboard_s_kind_ec95b9_idx')],
                'constraints': [models.CheckConstraint(condition=models.Q(models.Q(('status', 'running'), _negated=True), models.Q(('claim__isnull', False), ('lease_until__isnull', False)), _connector='OR'), name='running_job_is_claimed')],
            },
        ),
        migrations.CreateModel(
            name='Statistics',
            fields=[
                ('split', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='statistics', serialize=False, to='flawboard_site.split')),
                ('figures', models.JSONField()),
            ],
        ),
        migrations.AddField(
            model_name='split',
            name='version',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='splits', to='flawboard_site.version'),
        ),
        migrations.CreateModel(
            name='Phase',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('slug', models.SlugField()),
                ('title', models.CharField(max_length=200)),
                ('basis', models.CharField(max_length=64)),
                ('opens_at', models.DateTimeField(null=True)),
                ('closes_at', models.DateTimeField(null=True)),
                ('paused', models.BooleanField(default=False)),
                ('daily_quota', models.PositiveIntegerField(null=True)),
                ('total_quota', models.PositiveIntegerField(null=True)),
                ('final_entries', models.PositiveSmallIntegerField(default=2)),
                ('ladder_margin', models.FloatField(null=True)),
                ('publish_at_close', models.BooleanField(default=False)),
                ('published_at', models.DateTimeField(null=True)),
                ('split', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='phases', to='flawboard_site.split')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.AddField(
            model_name='version',
            name='labels',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='flawboard_site.storedfile'),
        ),
        migrations.AddField(
            model_name='version',
            name='source',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='flawboard_site.storedfile'),
        ),
        migrations.CreateModel(
            name='Package',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('layout', models.CharField(max_length=20)),
                ('labelled', models.BooleanField()),
                ('good_only', models.BooleanField()),
                ('split', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='packages', to='flawboard_site.split')),
                ('file', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='flawboard_site.storedfile')),
            ],
        ),
        migrations.CreateModel(
            name='Image',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.PositiveIntegerField()),
                ('subset', models.TextField(blank=True)),
                ('name', models.TextField()),
                ('public_id', models.TextField()),
                ('width', models.PositiveIntegerField()),
                ('height', models.PositiveIntegerField()),
                ('thermal_suffix', models.CharField(blank=True, max_length=10)),
                ('thermal_in_alpha', models.BooleanField(default=False)),
                ('as_stored', models.BooleanField(default=False)),
                ('origin', models.TextField()),
                ('part', models.CharField(max_length=10)),
                ('group', models.BigIntegerField()),
                ('labels', models.BinaryField(null=True)),
                ('defective', models.BooleanField(null=True)),
                ('traits', models.TextField(blank=True)),
                ('boxes', models.JSONField(default=list)),
                ('split', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='images', to='flawboard_site.split')),
                ('mask', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='flawboard_site.storedfile')),
                ('thermal', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='flawboard_site.storedfile')),
                ('thumbnail', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='flawboard_site.storedfile')),
                ('visible', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='images', to='flawboard_site.storedfile')),
            ],
        ),
        migrations.CreateModel(
            name='Submission',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('purpose', models.CharField(choices=[('entry', 'Enter it on the board'), ('check', 'Only check the file (free)'), ('practice', 'Practise on a labelled split (free)'), ('seed', 'Predictions of a model that was trained on a data-generation entry')], default='entry', max_length=10)),
                ('file_name', models.CharField(max_length=255)),
                ('received_at', models.DateTimeField()),
                ('idempotency_key', models.CharField(blank=True, max_length=200)),
                ('extra', models.BooleanField(default=False)),
                ('status', models.CharField(choices=[('waiting', 'Waiting'), ('scoring', 'Scoring'), ('scored', 'Scored'), ('valid', 'Valid'), ('refused', 'Refused'), ('failed', 'Failed'), ('cancelled', 'Cancelled')], default='waiting', max_length=10)),
                ('message', models.TextField(blank=True)),
                ('warnings', models.JSONField(default=list)),
                ('counts', models.JSONField(default=dict)),
                ('withheld', models.BooleanField(default=False)),
                ('final', models.BooleanField(default=False)),
                ('verified', models.BooleanField(default=False)),
                ('excluded_for', models.TextField(blank=True)),
                ('method', models.CharField(blank=True, max_length=200)),
                ('paper_url', models.URLField(blank=True, max_length=500)),
                ('code_url', models.URLField(blank=True, max_length=500)),
                ('outside_data', models.CharField(blank=True, max_length=500)),
                ('trained_on', models.CharField(blank=True, max_length=200)),
                ('parameters', models.BigIntegerField(null=True)),
                ('milliseconds', models.FloatField(null=True)),
                ('settings', models.JSONField(default=dict)),
                ('author', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='submissions', to=settings.AUTH_USER_MODEL)),
                ('file', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='flawboard_site.storedfile')),
                ('parent', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='children', to='flawboard_site.submission')),
                ('phase', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='submissions', to='flawboard_site.phase')),
                ('practice_split', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='flawboard_site.split')),
            ],
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('recipe', models.CharField(max_length=50)),
                ('settings', models.JSONField()),
                ('seed', models.PositiveIntegerField()),
                ('gpu', models.BooleanField()),
                ('status', models.CharField(choices=[('waiting', 'Waiting'), ('running', 'Running'), ('done', 'Done'), ('failed', 'Failed'), ('cancelled', 'Cancelled')], default='waiting', max_length=10)),
                ('message', models.TextField(blank=True)),
                ('losses', models.JSONField(default=list)),
                ('log', models.TextField(blank=True)),
                ('outcome', models.JSONField(default=dict)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('also', models.ManyToManyField(related_name='+', to='flawboard_site.phase')),
                ('phase', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='flawboard_site.phase')),
                ('entry', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='flawboard_site.submission')),
                ('submissions', models.ManyToManyField(related_name='made_by', to='flawboard_site.submission')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='Evaluation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('part', models.CharField(max_length=10)),
                ('basis', models.CharField(max_length=64)),
                ('truth_hash', models.CharField(max_length=64)),
                ('scorer_version', models.PositiveIntegerField()),
                ('merit', models.FloatField(null=True)),
                ('metrics', models.JSONField()),
                ('intervals', models.JSONField()),
                ('subsets', models.JSONField()),
                ('resampled', models.BinaryField()),
                ('seeds', models.JSONField(default=list)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('evidence', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='flawboard_site.storedfile')),
                ('submission', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='evaluations', to='flawboard_site.submission')),
            ],
        ),
        migrations.CreateModel(
            name='Team',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=160)),
                ('invitation', models.CharField(default=flawboard_site.challenges.models.new_code, max_length=32, unique=True)),
                ('baseline', models.BooleanField(default=False)),
                ('simulated', models.BooleanField(default=False)),
                ('excluded_for', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('challenge', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='teams', to='flawboard_site.challenge')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.AddField(
            model_name='submission',
            name='charged',
            field=models.ManyToManyField(related_name='charges', to='flawboard_site.team'),
        ),
        migrations.AddField(
            model_name='submission',
            name='team',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='submissions', to='flawboard_site.team'),
        ),
        migrations.CreateModel(
            name='Standing',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('part', models.CharField(max_length=10)),
                ('merit', models.FloatField()),
                ('received_at', models.DateTimeField()),
                ('rank', models.PositiveIntegerField()),
                ('best_rank', models.PositiveIntegerField(null=True)),
                ('worst_rank', models.PositiveIntegerField(null=True)),
                ('evaluation', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='standings', to='flawboard_site.evaluation')),
                ('phase', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='standings', to='flawboard_site.phase')),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='standings', to='flawboard_site.team')),
            ],
        ),
        migrations.CreateModel(
            name='Registration',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('status', models.CharField(choices=[('pending', 'Pending'), ('approved', 'Approved'), ('rejected', 'Rejected')], max_length=10)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('challenge', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='registrations', to='flawboard_site.challenge')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='registrations', to=settings.AUTH_USER_MODEL)),
                ('team', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='members', to='flawboard_site.team')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Grant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('count', models.PositiveIntegerField()),
                ('phase', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='grants', to='flawboard_site.phase')),
                ('team', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='grants', to='flawboard_site.team')),
            ],
        ),
        migrations.CreateModel(
            name='Token',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('digest', models.CharField(max_length=64, unique=True)),
                ('hint', models.CharField(max_length=12)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tokens', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Track',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('slug', models.SlugField()),
                ('title', models.CharField(max_length=200)),
                ('description', models.TextField(blank=True)),
                ('task', models.CharField(max_length=20)),
                ('columns', models.JSONField(default=list)),
                ('metric', models.CharField(max_length=200)),
                ('options', models.JSONField(default=dict)),
                ('pending', models.JSONField(null=True)),
                ('generation', models.JSONField(null=True)),
                ('rescoring_fault', models.TextField(blank=True)),
                ('challenge', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tracks', to='flawboard_site.challenge')),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='tracks', to='flawboard_site.version')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Reported',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('method', models.CharField(max_length=200)),
                ('citation', models.CharField(max_length=500)),
                ('url', models.URLField(blank=True, max_length=500)),
                ('metrics', models.JSONField()),
                ('track', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='reported', to='flawboard_site.track')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.AddField(
            model_name='phase',
            name='track',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='phases', to='flawboard_site.track'),
        ),
        migrations.CreateModel(
            name='Upload',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('name', models.CharField(max_length=255)),
                ('size', models.BigIntegerField()),
                ('sha256', models.CharField(blank=True, max_length=64)),
                ('received', models.BigIntegerField(default=0)),
                ('touched_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('file', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='flawboard_site.storedfile')),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='uploads', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Page',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('slug', models.SlugField()),
                ('title', models.CharField(max_length=200)),
                ('body', models.TextField(blank=True)),
                ('challenge', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='pages', to='flawboard_site.challenge')),
            ],
            options={
                'ordering': ['id'],
                'constraints': [models.UniqueConstraint(fields=('challenge', 'slug'), name='page_slugs')],
            },
        ),
        migrations.AddConstraint(
            model_name='split',
            constraint=models.UniqueConstraint(fields=('version', 'name'), name='split_names'),
        ),
        migrations.AddConstraint(
            model_name='version',
            constraint=models.UniqueConstraint(fields=('dataset', 'number'), name='version_numbers'),
        ),
        migrations.AddConstraint(
            model_name='version',
            constraint=models.UniqueConstraint(condition=models.Q(('status', 'published'), _negated=True), fields=('dataset',), name='one_draft'),
        ),
        migrations.AddConstraint(
            model_name='package',
            constraint=models.UniqueConstraint(fields=('split', 'layout', 'labelled', 'good_only'), name='packages'),
        ),
        migrations.AddConstraint(
            model_name='image',
            constraint=models.UniqueConstraint(fields=('split', 'position'), name='image_positions'),
        ),
        migrations.AddConstraint(
            model_name='image',
            constraint=models.UniqueConstraint(fields=('split', 'name', 'subset'), name='image_names'),
        ),
        migrations.AddIndex(
            model_name='evaluation',
            index=models.Index(fields=['submission', 'basis', 'part', 'merit'], name='merits'),
        ),
        migrations.AddConstraint(
            model_name='evaluation',
            constraint=models.UniqueConstraint(fields=('submission', 'basis', 'part'), name='scored_once'),
        ),
        migrations.AddConstraint(
            model_name='team',
            constraint=models.UniqueConstraint(models.F('challenge'), django.db.models.functions.text.Lower('name'), name='team_names'),
        ),
        migrations.AddIndex(
            model_name='submission',
            index=models.Index(fields=['team', 'phase'], name='flawboard_s_team_id_b6eefa_idx'),
        ),
        migrations.AddIndex(
            model_name='submission',
            index=models.Index(fields=['author', 'received_at'], name='flawboard_s_author__23cfe8_idx'),
        ),
        migrations.AddConstraint(
            model_name='submission',
            constraint=models.UniqueConstraint(condition=models.Q(('idempotency_key', ''), _negated=True), fields=('author', 'idempotency_key'), name='retries_count_once'),
        ),
        migrations.AddConstraint(
            model_name='submission',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('practice_split__isnull', False), ('purpose', 'practice')), models.Q(models.Q(('purpose', 'practice'), _negated=True), ('practice_split__isnull', True)), _connector='OR'), name='practice_has_a_split'),
        ),
        migrations.AddIndex(
            model_name='standing',
            index=models.Index(fields=['phase', 'part', 'rank'], name='flawboard_s_phase_i_eaf4b7_idx'),
        ),
        migrations.AddConstraint(
            model_name='standing',
            constraint=models.UniqueConstraint(fields=('team', 'phase', 'part'), name='one_standing'),
        ),
        migrations.AddConstraint(
            model_name='registration',
            constraint=models.UniqueConstraint(fields=('challenge', 'user'), name='one_registration'),
        ),
        migrations.AddConstraint(
            model_name='track',
            constraint=models.UniqueConstraint(fields=('challenge', 'slug'), name='track_slugs'),
        ),
        migrations.AddConstraint(
            model_name='phase',
            constraint=models.UniqueConstraint(fields=('track', 'slug'), name='phase_slugs'),
        ),
        migrations.AddConstraint(
            model_name='phase',
            constraint=models.CheckConstraint(condition=models.Q(('opens_at__gt', models.F('closes_at')), _negated=True), name='phase_opens_first'),
        ),
    ]
