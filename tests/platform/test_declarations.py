"""What is generated from the site's declarations is up to date."""

from django.core.management import call_command


def test_the_migrations_and_the_schema_are_up_to_date(db, tmp_path):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)
    call_command("spectacular", validate=True, fail_on_warn=True, file=str(tmp_path / "schema.yaml"))
    assert "/api/v1/submissions/{submission}/" in (tmp_path / "schema.yaml").read_text()
