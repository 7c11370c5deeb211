"""Give stored images their identity, and stored audits the decisions that a next version inherits."""

from collections.abc import Iterator
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import F


def fill_identities(apps: Apps, schema_editor: object) -> None:
    apps.get_model("flawboard_site", "Image").objects.update(identity=F("visible_id"))


def fill_decisions(apps: Apps, schema_editor: object) -> None:
    """The content of an excluded file was never kept, so it is known by its path."""
    images = apps.get_model("flawboard_site", "Image").objects
    for audit in apps.get_model("flawboard_site", "Audit").objects.select_related("version").iterator(10):
        rows = images.filter(split__version=audit.version).values_list("origin", "visible_id", "visible__size")
        files = {origin: {"sha256": sha256, "size": size} for origin, sha256, size in rows}
        audit.decisions = [
            decision | (files.get(decision["path"], {}) if decision["check"] != "edited" else {})
            for finding in audit.findings
            for decision in decisions_in(finding, audit.version.plan)
        ]
        audit.save(update_fields=["decisions"])


def decisions_in(finding: dict[str, Any], plan: dict[str, Any]) -> Iterator[dict[str, str]]:
    check = finding["check"]
    remedy = "exclude" if check == "excluded" else plan.get("remedies", {}).get(check)
    for example in finding["examples"]:
        decision = {"check": check, "path": example["path"]}
        if check == "edited":
            target = plan.get("remap", {}).get(example["path"], "")
            yield decision | {"remedy": "remap" if target else "drop", "detail": target}
        elif remedy:
            about_one_label = example["detail"].startswith("Box ")
            yield decision | {"remedy": remedy, "detail": example["detail"] if about_one_label else ""}


class Migration(migrations.Migration):
    dependencies = [("flawboard_site", "0006_audit_roles_changes_and_withdrawal")]

    operations = [
        migrations.RunPython(fill_identities, migrations.RunPython.noop),
        migrations.RunPython(fill_decisions, migrations.RunPython.noop),
    ]
