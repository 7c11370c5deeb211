"""The pictures of an audit. Most of those files are never stored, so their thumbnails are drawn at the import."""

from collections.abc import Sequence

from flawboard_eval.datasets.audit.preparing import Prepared
from flawboard_eval.datasets.readers.inventory import is_picture
from flawboard_eval.io.tree import Entry
from flawboard_eval.kernels import parallel_map
from flawboard_site.datasets.models import Audit, RoleExample
from flawboard_site.datasets.pictures import thumbnail_of
from flawboard_site.files import store

PICTURED = ("label-like-picture", "marked-picture")
PER_FINDING = 10
MOST = 1000  # Of one version. The unexplained come first.


def store_thumbnails(audit: Audit, prepared: Prepared, source: Sequence[Entry]) -> list[RoleExample]:
    """Unsaved rows, whose files are stored: for findings that are settled by looking, and then for each folder."""
    wanted: dict[str, Entry] = {}
    for check in PICTURED:
        paths = [finding.path for finding in prepared.dataset.findings if finding.check == check]
        wanted |= {path: prepared.files[path] for path in paths[:PER_FINDING] if path in prepared.files}
    files = {entry.path: entry for entry in source}
    for folder in audit.folder_roles:
        wanted |= {path: files[path] for path in folder.examples if path in files}
    paths = [path for path, file in wanted.items() if is_picture(file)][:MOST]
    examples: list[RoleExample] = []
    sizes = {}
    thumbnails = parallel_map(thumbnail_of, [wanted[path] for path in paths], batch=4)
    for path, content in zip(paths, thumbnails, strict=True):
        if content:
            sha256 = store.write(content)
            sizes[sha256] = len(content)
            examples.append(RoleExample(audit=audit, position=len(examples) + 1, path=path, thumbnail_id=sha256))
    store.register(sizes)
    return examples
