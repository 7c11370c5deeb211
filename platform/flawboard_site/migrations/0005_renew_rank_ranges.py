from django.apps.registry import Apps
from django.db import migrations


def queue_new_ranges(apps: Apps, schema_editor: object) -> None:
    """The marks of a board now follow from its ranges, which 0.1.0 found by another rule."""
    Standing, Job = (apps.get_model("flawboard_site", name) for name in ("Standing", "Job"))
    Standing.objects.update(best_rank=None, worst_rank=None)
    phases = Standing.objects.values_list("phase", flat=True).distinct()
    Job.objects.bulk_create(Job(kind="rank", subject=phase, queue="ingest") for phase in phases)


class Migration(migrations.Migration):
    dependencies = [("flawboard_site", "0004_packer_version")]

    operations = [migrations.RunPython(queue_new_ranges, migrations.RunPython.noop)]
