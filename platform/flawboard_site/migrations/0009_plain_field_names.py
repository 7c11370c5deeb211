"""`basis` becomes `scoring_key` and `merit` becomes `ranking_value`. The columns keep their names, so no table changes."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("flawboard_site", "0008_events")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveIndex("evaluation", "merits"),
                migrations.RemoveConstraint("evaluation", "scored_once"),
                migrations.RemoveConstraint("rescored", "rescored_once"),
                migrations.RenameField("phase", "basis", "scoring_key"),
                migrations.AlterField("phase", "scoring_key", models.CharField(max_length=64, db_column="basis")),
                migrations.RenameField("submission", "basis", "scoring_key"),
                migrations.AlterField("submission", "scoring_key", models.CharField(max_length=64, blank=True, db_column="basis")),
                migrations.RenameField("evaluation", "basis", "scoring_key"),
                migrations.AlterField("evaluation", "scoring_key", models.CharField(max_length=64, db_column="basis")),
                migrations.RenameField("rescored", "basis", "scoring_key"),
                migrations.AlterField("rescored", "scoring_key", models.CharField(max_length=64, db_column="basis")),
                migrations.RenameField("evaluation", "merit", "ranking_value"),
                migrations.AlterField("evaluation", "ranking_value", models.FloatField(null=True, db_column="merit")),
                migrations.RenameField("standing", "merit", "ranking_value"),
                migrations.AlterField("standing", "ranking_value", models.FloatField(db_column="merit")),
                migrations.AddIndex(
                    "evaluation",
                    models.Index(name="merits", fields=["submission", "scoring_key", "part", "ranking_value"]),
                ),
                migrations.AddConstraint(
                    "evaluation",
                    models.UniqueConstraint(name="scored_once", fields=["submission", "scoring_key", "part"]),
                ),
                migrations.AddConstraint(
                    "rescored", models.UniqueConstraint(name="rescored_once", fields=["submission", "scoring_key"])
                ),
            ]
        )
    ]
