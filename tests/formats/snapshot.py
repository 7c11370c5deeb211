"""What a running site answers, in a form that does not depend on the release.

It asks only the REST API, and reads downloads without Flawboard's readers. The script that makes a fixture runs it
under the release that wrote the format, so it must stay valid Python 3.11.
"""

import hashlib
import io
import json
import time
import zipfile
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import httpx
import numpy as np
import yaml
from defusedxml import ElementTree
from PIL import Image, ImageOps
from pycocotools import mask as coco_mask

from flawboard import Client

PARTS = ("public", "private")
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
ROW_FIELDS = ("rank", "team", "submission", "score", "interval", "metrics", "rank_range", "tied_with_leader", "move")
ROW_MARKS = ("baseline", "simulated", "verified")
SUBMISSION_FIELDS = ("team", "author", "phase", "purpose", "status", "withheld", "final", "excluded_for", "method")
FIGURE_FIELDS = ("score", "interval", "metrics", "intervals", "subsets")


class FileClient(Client):
    """A client that also gets the bytes of a route that gives a file."""

    def __init__(self, url, token):
        super().__init__(url, token)
        self.file_routes = httpx.Client(base_url=f"{url}/api/v1/", headers={"Authorization": f"Bearer {token}"})

    def fetch(self, path, **query):
        deadline = time.monotonic() + 60
        while (answer := self.file_routes.get(path, params=query, timeout=60)).status_code == 202:
            assert time.monotonic() < deadline, f"{path} is still being packed."
            time.sleep(0.1)
        assert answer.status_code == 200, f"{answer.url}: {answer.text}"
        return answer.content

    def close(self):
        self.file_routes.close()
        super().close()


def take_snapshot(organizer):
    """Everything that is compared, as plain JSON values. `organizer` is a FileClient that may see every label."""
    snapshot = {"phases": {}, "boards": {}, "comparisons": {}, "submissions": {}, "images": {}, "downloads": {}}
    for track in tracks_of(organizer):
        for phase in track["phases"]:
            name = f"{track['name']}/{phase['slug']}"
            snapshot["phases"][name] = {"task": track["task"], "version": track["version"], "state": phase["state"]}
            for part in PARTS:
                rows = board(organizer, track["name"], phase["slug"], part)
                snapshot["boards"][f"{name}/{part}"] = rows
                snapshot["comparisons"][f"{name}/{part}"] = {
                    team: comparison(organizer, row["submission"], leader_of(rows)["submission"], part)
                    for team, row in rows.items()
                    if row is not leader_of(rows)
                }
        for submission in organizer.submissions(track["name"]):
            snapshot["submissions"][f"{track['name']}/{submission['id']}"] = _submission(organizer, submission)
    for version in versions_of(organizer):
        for split in version["splits"]:
            name = f"{version['dataset']}/{version['number']}/{split['name']}"
            snapshot["images"][name] = images_of(organizer, version, split)
            for variant, query in _download_queries(version, split).items():
                archive = download(organizer, version, split["name"], **query)
                snapshot["downloads"][f"{name}/{variant}"] = read_download(archive, query["layout"], version)
    return json.loads(json.dumps(snapshot))


def _pick(answer, names):
    return {name: answer[name] for name in names}


def tracks_of(client):
    for brief in client.challenges():
        for track in client.call("GET", f"challenges/{brief['slug']}/")["tracks"]:
            yield track | {"name": f"{brief['slug']}/{track['slug']}"}


def versions_of(client):
    for brief in client.every("datasets/"):
        for number in client.call("GET", f"datasets/{brief['slug']}/")["versions"]:
            yield client.call("GET", f"datasets/{brief['slug']}/versions/{number}/")


def board(client, track, phase, part):
    """The rows, by team."""
    return {
        row["team"]: _pick(row, ROW_FIELDS + ROW_MARKS) for row in client.leaderboard(track, phase=phase, part=part)
    }


def leader_of(rows):
    return min(rows.values(), key=lambda row: row["rank"])


def comparison(client, first, second, part):
    answer = client.call("GET", f"submissions/{first}/compare/", other=second, part=part)
    paired = ("difference", "interval", "real")
    return _pick(answer, paired) | {"classes": {row["name"]: _pick(row, paired) for row in answer["classes"]}}


def _submission(client, submission):
    described = _pick(submission, SUBMISSION_FIELDS)
    described["file"] = _digest(client.fetch(f"submissions/{submission['id']}/file/"))
    for part, figures in submission["results"].items():
        report = client.call("GET", f"submissions/{submission['id']}/report/", part=part)
        described[part] = _pick(figures, FIGURE_FIELDS) | {"outcomes": report["outcomes"]}
    return described


def _split_path(version, split_name):
    return f"datasets/{version['dataset']}/versions/{version['number']}/splits/{split_name}/"


def images_of(client, version, split):
    """Each image's id and size, and on a hidden split its part and original name, by its public name."""
    path, images = f"{_split_path(version, split['name'])}images/", {}
    for image in client.every(path):
        described = _pick(image, ("id", "width", "height"))
        if split["access"] == "hidden":
            described |= _pick(client.call("GET", f"{path}{image['position']}/"), ("part", "original"))
        images[_key(image["subset"], image["name"])] = described
    return images


def _key(subset, file_name):
    """An image is known by its stem, since a release may give it another encoding."""
    return str(PurePosixPath(subset, PurePosixPath(file_name).stem))


def download(client, version, split_name, **query):
    return zipfile.ZipFile(io.BytesIO(client.fetch(f"{_split_path(version, split_name)}download/", **query)))


def _download_queries(version, split):
    queries = {layout: {"layout": layout} for layout in version["layouts"]}
    if not split["labelled"]:
        queries |= {f"{layout}+labels": {"layout": layout, "hidden_labels": True} for layout in version["layouts"]}
    if split["name"] == "train":
        queries["good-only"] = {"layout": version["layouts"][0], "good_only": True}
    return queries


@dataclass
class SubsetFiles:
    """One subset's share of a download. Pictures are decoded, and kept by stem."""

    name: str
    visible: dict = field(default_factory=dict)
    thermal: dict = field(default_factory=dict)
    masks: dict = field(default_factory=dict)
    folders: dict = field(default_factory=dict)  # The name of the folder that each visible picture lies in.
    others: dict = field(default_factory=dict)  # Bytes, by path within the subset.

    def add(self, path, content):
        folders = path.parts[:-1]
        if path.suffix.lower() not in PICTURE_SUFFIXES:
            self.others[path] = content
            return
        picture = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
        if "labels" in folders or "ground_truth" in folders:
            self.masks[path.stem.removesuffix("_mask")] = picture
        elif "thermal" in folders:
            self.thermal[path.stem] = picture
        else:
            assert path.stem not in self.visible, f"The download has {path.stem} twice."
            self.visible[path.stem], self.folders[path.stem] = picture, path.parent.name

    def matching(self, pattern):
        return {path: content for path, content in self.others.items() if path.match(pattern)}


def subsets_in(archive, version):
    subsets = {row["subset"]: SubsetFiles(row["subset"]) for row in version["classes"]}
    for name in archive.namelist():
        path = PurePosixPath(name)
        subset = path.parts[0] if path.parts[0] in subsets else ""
        if subset in subsets and not name.endswith("/"):
            subsets[subset].add(path.relative_to(subset), archive.read(name))
    return list(subsets.values())


def read_download(archive, layout, version):
    """Each image's pixels, and its labels if the archive says anything of them."""
    images = {}
    for files in subsets_in(archive, version):
        labels = LABEL_READERS[layout](files)
        assert set(labels) | set(files.thermal) <= set(files.visible), "The download lacks an image."
        for stem, picture in files.visible.items():
            described = {"pixels": _pixels(picture)}
            if stem in files.thermal:
                described["thermal"] = _pixels(files.thermal[stem])
            if stem in labels:
                described["labels"] = sorted(labels[stem])
            images[str(PurePosixPath(files.name, stem))] = described
    return images


def _digest(content):
    return hashlib.sha256(content).hexdigest()[:16]


def _array_digest(array):
    return _digest(str(array.shape).encode() + array.astype("<i4").tobytes())


def _pixels(picture):
    deep = picture.mode.startswith("I")  # Converting these would cut them to 8 bits.
    return _array_digest(np.asarray(picture if deep else picture.convert("RGBA")))


def _numbers(values):
    """Coordinates in pixels. The fixtures' are multiples of an eighth, so rounding never falls on an edge."""
    return " ".join(f"{round(value, 3) + 0:g}" for value in values)


def coco_pixels(segmentation, height, width):
    """A COCO shape of any of the three kinds, as booleans."""
    if isinstance(segmentation, list):
        encoded = coco_mask.merge(coco_mask.frPyObjects(segmentation, height, width))
    elif isinstance(segmentation["counts"], list):
        encoded = coco_mask.frPyObjects(segmentation, height, width)
    else:
        encoded = segmentation
    return coco_mask.decode(encoded) > 0


def _coco_labels(files):
    labels = {}
    for content in files.matching("*.coco.json").values():
        document = json.loads(content)
        classes = {category["id"]: category["name"] for category in document["categories"]}
        images = {image["id"]: image for image in document["images"]}
        stems = {image_id: PurePosixPath(image["file_name"]).stem for image_id, image in images.items()}
        labels |= {stem: [f"image_id {image_id}"] for image_id, stem in stems.items()}
        for annotation in document.get("annotations", []):
            image, class_id = images[annotation["image_id"]], annotation["category_id"]
            label = f"{classes[class_id]} (id {class_id}) {_numbers(annotation['bbox'])}"
            if annotation["iscrowd"]:
                label += " crowd"
            if shape := annotation.get("segmentation"):
                label += f" mask {_array_digest(coco_pixels(shape, image['height'], image['width']))}"
            labels[stems[image["id"]]].append(label)
    return labels


def _yolo_labels(files):
    labels = {}
    for path, content in files.matching("labels/*/*.txt").items():
        names = yaml.safe_load(files.others[PurePosixPath("data.yaml")])["names"]
        labels[path.stem] = []
        for line in content.decode().splitlines():
            index, *fractions = line.split()
            points = np.array(fractions, float).reshape(-1, 2) * files.visible[path.stem].size
            labels[path.stem].append(f"{names[int(index)]} (index {index}) {_numbers(points.ravel().tolist())}")
    return labels


def _voc_labels(files):
    labels = {}
    for path, content in files.matching("*.xml").items():
        labels[path.stem] = []
        for element in ElementTree.fromstring(content).iter("object"):
            corners = [float(element.findtext(f"bndbox/{tag}")) for tag in ("xmin", "ymin", "xmax", "ymax")]
            difficult = " difficult" if element.findtext("difficult") == "1" else ""
            labels[path.stem].append(f"{element.findtext('name')} {_numbers(corners)}{difficult}")
    return labels


def _folder_labels(files):
    labels = {stem: [f"folder {folder}"] for stem, folder in files.folders.items()}
    for stem, picture in files.masks.items():
        labels[stem].append(f"mask {_array_digest(np.asarray(picture.convert('L')) > 0)}")
    return labels


def _label_map_labels(files):
    labels = {}
    for stem, picture in files.masks.items():
        names = files.others[PurePosixPath("classes.txt")].decode().splitlines()
        indices = np.asarray(picture)
        labels[stem] = [
            f"{names[index]} (pixel {index}) mask {_array_digest(indices == index)}"
            for index in np.unique(indices).tolist()
        ]
    return labels


LABEL_READERS = {
    "coco": _coco_labels,
    "yolo": _yolo_labels,
    "yolo-seg": _yolo_labels,
    "voc": _voc_labels,
    "folders": _folder_labels,
    "masks": _label_map_labels,
}
