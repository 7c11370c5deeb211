"""Write an entry: the trained models, and a copy of the very code that predicts with them."""

import ast
import zipfile
from collections.abc import Iterator
from importlib.util import find_spec, resolve_name
from pathlib import Path

import msgspec

from flawboard_workers.baselines.atomic import atomic_write
from flawboard_workers.baselines.exporting.predictor import MANIFEST_FILE, SubsetModel

ENTRY_MODULE = f"{__package__}.entry"
MODEL_PY = f'"""A baseline. {MANIFEST_FILE} lists its models."""\n\nfrom {ENTRY_MODULE} import load\n'


def write_entry(subsets: dict[str, SubsetModel], models: Path, path: Path) -> None:
    """`models` holds the folders that the subsets name."""
    predictors = {subset.model.predictor.partition(":")[0] for subset in subsets.values()}
    texts = {"model.py": MODEL_PY.encode(), MANIFEST_FILE: msgspec.json.format(msgspec.json.encode(subsets))}
    with atomic_write(path) as file, zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        for name, content in (texts | sources_of({ENTRY_MODULE, *predictors})).items():
            archive.writestr(name, content, zipfile.ZIP_DEFLATED)
        for folder in sorted({subset.model.folder for subset in subsets.values()}):
            for weights in sorted((models / folder).iterdir()):
                archive.write(weights, f"{folder}/{weights.name}")


def sources_of(modules: set[str]) -> dict[str, bytes]:
    """These modules, and all of Flawboard's that they import, by path. Each package's own file is left empty."""
    sources: dict[str, bytes] = {}
    pending = set(modules)
    while pending:
        module = pending.pop()
        path = module.replace(".", "/") + ".py"
        if path in sources:
            continue
        specification = find_spec(module)
        assert specification
        assert specification.origin
        sources[path] = Path(specification.origin).read_bytes()
        sources |= {f"{package}/__init__.py": b"" for package in Path(path).parents[:-1]}
        pending.update(_own_imports(sources[path], specification.parent))
    return dict(sorted(sources.items()))


def _own_imports(source: bytes, package: str | None) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            if module.startswith("flawboard_"):
                yield module
