"""An image's traits were words between spaces, such as " border c0 c2 small ". They become `ImageTraits` as JSON."""

import json
from collections import defaultdict
from itertools import batched

from django.apps.registry import Apps
from django.db import migrations, models


def as_json(traits: str) -> str:
    words = sorted(traits.split())
    return json.dumps(
        {
            "classes": sorted(int(word[1:]) for word in words if word.startswith("c")),
            "sizes": [word for word in words if word in ("small", "medium", "large")],
            "contacts": [word for word in words if word in ("border", "interior")],
        }
    )


def rewrite_traits(apps: Apps, schema_editor: object) -> None:
    images = apps.get_model("flawboard_site", "Image").objects
    alike = defaultdict(list)
    for image_id, traits in images.values_list("pk", "traits").iterator():
        alike[traits].append(image_id)
    for traits, image_ids in alike.items():
        for batch in batched(image_ids, 500, strict=False):
            images.filter(pk__in=batch).update(traits=as_json(traits))


class Migration(migrations.Migration):
    dependencies = [("flawboard_site", "0009_plain_field_names")]

    operations = [
        migrations.RunPython(rewrite_traits, migrations.RunPython.noop),
        migrations.AlterField(model_name="image", name="traits", field=models.JSONField(default=dict)),
    ]
