"""Make the fixture of format 1: a small site with synthetic data and simulated entries, as Flawboard 0.1.0 wrote it.

The fixture stands for the sites that exist, so never make it again to get a test to pass. To extend it, run this script
under that release, on Python 3.11. From the root of the repository:

    git worktree add /tmp/flawboard-0.1.0 4ff9f79 && cd /tmp/flawboard-0.1.0
    python3.11 -m venv .venv && .venv/bin/pip install --constraint constraints.txt --editable '.[test]'
    PYTHONPATH=. .venv/bin/python "$OLDPWD/tests/formats/make_format_1.py"

It works in /tmp/flawboard-format-1, which must not exist, and writes these into format_1/:

    data-folder.tar.xz      the data folder of the stopped site
    backup.tar.xz           what `flawboard backup` wrote, compressed
    fabric-source.tar.xz    the files that were imported as version 2 of the dataset `fabric`
    record.json             the made-up accounts' credentials, and what the site answered
"""

import json
import lzma
import shutil
import socket
import sqlite3
import sys
import tarfile
from contextlib import closing, suppress
from importlib import metadata
from pathlib import Path

import numpy as np
import snapshot
from PIL import Image
from pycocotools import mask as coco_mask

import flawboard
from flawboard_eval.synthetic import fabric
from flawboard_site import PACKAGE
from tests.services import until
from tests.sites import Site

WORK = Path("/tmp/flawboard-format-1")
FIXTURE = Path(__file__).with_name("format_1")
SIDE = 32
SPOTS = (fabric.HOLE, fabric.STAIN)
STREAKS = (fabric.BROKEN_WARP, fabric.BROKEN_WEFT)
SIZES = {"train": 4, "val": 2, "test": 12}
# gamma-1 has a team but no entries, and is left for tests to submit as.
TEAMS = {"Alpha": ("alpha-1", "alpha-2"), "Beta": ("beta-1", "beta-2"), "Gamma": ("gamma-1",)}
TWO_FACTOR_USER = "alpha-2"

CUP = """
slug: cup
title: Simulated entries on synthetic fabric
visibility: public
rules: Every entry is simulated.
max_team_size: 3
pages: [{slug: about, title: About, body: The data is synthetic and the entries are simulated.}]
tracks:
  - slug: boxes
    task: box
    dataset: fabric
    columns: [ap50, ar100]
    reported: [{method: Simulated method, citation: Simulated figures from no paper, metrics: {ap50: 0.5}}]
    phases: [{slug: main, opens_at: "2020-01-01T00:00Z", daily_quota: 20, total_quota: 50, ladder_margin: 0.01}]
  - slug: masks
    task: mask
    dataset: fabric
    metric: ap
    options: {iou_thresholds: [0.25, 0.5]}
    phases: [{slug: first}, {slug: main}]
  - {slug: sorting, task: anomaly, dataset: patches, phases: [{slug: main}]}
  - {slug: heat, task: semantic, dataset: warm-cloth, phases: [{slug: main}]}
"""
TRANSFER = """
slug: transfer
title: A baseline on synthetic streaks
visibility: public
tracks:
  - {slug: voc, task: box, dataset: streaks-voc, options: {iou_thresholds: [0.05]}, phases: [{slug: main}]}
  - {slug: yolo, task: box, dataset: streaks-yolo, options: {iou_thresholds: [0.05]}, phases: [{slug: main}]}
"""


def woven(seed, classes, defective, side=SIDE):
    """A synthetic picture, and its defects as pairs of an index into `classes` and an instance."""
    defects = [classes[seed // 2 % len(classes)]] if defective else []
    picture, instances = fabric.weave(seed, side, side, defects=defects, contrast=(0.3, 0.4))
    return picture, [(classes.index(fabric.CLASSES[instance.category]), instance) for instance in instances]


def numbered(first_seed):
    """Each image's split, and a number that is both its seed and its name."""
    splits = [split for split, size in SIZES.items() for _ in range(size)]
    return [(split, number) for number, split in enumerate(splits, first_seed)]


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_fabric(folder, count, corrected):
    """COCO polygons in two subsets, to be split by the site. Two pictures of one roll form a leak group."""
    for subset, first_seed in {"shirting": 100, "sheeting": 200}.items():
        images, annotations = [], []
        for number in range(first_seed, first_seed + count):
            picture, defects = woven(number, SPOTS, defective=number % 4 != 0)
            name = f"roll{number // 2}_{number}.jpg"
            picture.save(made(folder / subset / "train" / name), quality=75, optimize=True)
            images.append({"id": number, "file_name": name, "width": SIDE, "height": SIDE})
            for index, instance in defects:
                index = 1 - index if corrected and number % 5 == 0 else index
                label = {"bbox": instance.box, "segmentation": instance.shape, "area": instance.area, "iscrowd": 0}
                annotations.append({"id": number, "image_id": number, "category_id": index + 1} | label)
        categories = [{"id": class_id, "name": name} for class_id, name in enumerate(SPOTS, 1)]
        document = {"images": images, "categories": categories, "annotations": annotations}
        (folder / subset / "train" / "_annotations.coco.json").write_text(json.dumps(document))
    return folder


def write_patches(folder):
    """MVTec AD's layout, in grey."""
    for split, number in numbered(300):
        picture, defects = woven(number, SPOTS, defective=split != "train" and number % 2)
        label = SPOTS[defects[0][0]] if defects else "good"
        picture.convert("L").save(made(folder / split / label / f"{number}.png"))
        for _, instance in defects:
            truth = folder / ("ground_truth" if split == "test" else f"{split}/ground_truth")
            mask = Image.fromarray(snapshot.coco_pixels(instance.shape, SIDE, SIDE)).convert("L")
            mask.save(made(truth / label / f"{number}_mask.png"))
    return folder


def write_warm_cloth(folder):
    """Label maps, with 16-bit thermal frames."""
    made(folder / "classes.txt").write_text("".join(f"{name}\n" for name in ("background", *SPOTS)))
    for split, number in numbered(400):
        picture, defects = woven(number, SPOTS, defective=number % 4 != 0)
        indices = np.zeros((SIDE, SIDE), np.uint8)
        for index, instance in defects:
            indices[snapshot.coco_pixels(instance.shape, SIDE, SIDE)] = index + 1
        heat = 7000 + 40 * (indices > 0) + np.random.default_rng(number).integers(8, size=indices.shape)
        picture.save(made(folder / "images" / split / f"{number}.jpg"), quality=75, optimize=True)
        Image.fromarray(heat.astype(np.uint16)).save(made(folder / "thermal" / split / f"{number}.png"))
        Image.fromarray(indices).save(made(folder / "labels" / split / f"{number}.png"))
    return folder


def write_voc_streaks(folder):
    for split, number in numbered(500):
        picture, defects = woven(number, STREAKS, defective=number % 4 != 0, side=2 * SIDE)
        picture.convert("L").save(made(folder / split / f"{number}.jpg"), quality=60, optimize=True)
        xml = f"<filename>{number}.jpg</filename><size><width>{2 * SIDE}</width><height>{2 * SIDE}</height></size>"
        for index, instance in defects:
            x, y, width, height = instance.box
            box = f"<xmin>{x + 1}</xmin><ymin>{y + 1}</ymin><xmax>{x + width}</xmax><ymax>{y + height}</ymax>"
            xml += f"<object><name>{STREAKS[index]}</name><bndbox>{box}</bndbox></object>"
        (folder / split / f"{number}.xml").write_text(f"<annotation>{xml}</annotation>")
    return folder


def write_yolo_streaks(folder):
    made(folder / "data.yaml").write_text(f"names: {json.dumps(STREAKS)}\n")
    for split, number in numbered(600):
        picture, defects = woven(number, STREAKS, defective=number % 4 != 0, side=2 * SIDE)
        picture.convert("L").save(made(folder / "images" / split / f"{number}.jpg"), quality=60, optimize=True)
        lines = ""
        for index, instance in defects:
            x, y, width, height = (value / picture.width for value in instance.box)
            lines += f"{index} {x + width / 2} {y + height / 2} {width} {height}\n"
        made(folder / "labels" / split / f"{number}.txt").write_text(lines)
    return folder


def import_dataset(organizer, slug, source, **plan):
    version = organizer.import_dataset(slug, source, publish=True, **plan)
    assert version["status"] == "published", version
    card = {"title": f"Synthetic data: {slug}", "licence": "CC0 1.0", "credit": "Generated by Flawboard."}
    organizer.call("PATCH", f"datasets/{slug}/", **card)


def simulate(organizer, track, split, error, seed):
    """Write predictions, which are the true labels disturbed in proportion to `error`."""
    random, folder = np.random.default_rng(seed), WORK / "predictions" / str(seed)
    version = organizer.call("GET", f"datasets/{track['dataset']}/versions/{track['version']}/")
    archive = snapshot.download(organizer, version, split, layout="coco", hidden_labels=True)
    for files in snapshot.subsets_in(archive, version):
        (content,) = files.matching("*.coco.json").values()
        truth = json.loads(content)
        if track["task"] in ("box", "mask"):
            results = list(simulated_detections(truth, track["task"], error, random))
            made(folder / f"{files.name or 'predictions'}.json").write_text(json.dumps(results))
        else:
            for stem, values in simulated_maps(truth, track["task"], error, random):
                Image.fromarray(values.astype(np.uint8)).save(made(folder / files.name / f"{stem}.png"))
    return folder


def simulated_detections(truth, task, error, random):
    for annotation in truth["annotations"]:
        for _ in range(2):
            guess = annotation if random.random() > error else random.choice(truth["annotations"])
            result = {"image_id": annotation["image_id"], "category_id": guess["category_id"]}
            result["score"] = round(random.random(), 3)
            if task == "box":
                x, y, width, height = guess["bbox"]
                result["bbox"] = [x, y, round(width * random.uniform(1 - error, 1), 2), height]
            else:
                encoded = coco_mask.merge(coco_mask.frPyObjects(guess["segmentation"], SIDE, SIDE))
                result["segmentation"] = encoded | {"counts": encoded["counts"].decode()}
            yield result


def simulated_maps(truth, task, error, random):
    pixel_values = {category["id"]: value for value, category in enumerate(truth["categories"], 1)}
    for image in truth["images"]:
        indices = np.zeros((SIDE, SIDE), int)
        for annotation in truth["annotations"]:
            if annotation["image_id"] == image["id"]:
                inside = snapshot.coco_pixels(annotation["segmentation"], SIDE, SIDE)
                indices[inside] = pixel_values[annotation["category_id"]]
        indices = np.roll(indices, random.integers(1 + round(8 * error)), axis=1)
        if task == "anomaly":
            blotches = np.kron(random.random((4, 4)), np.ones((SIDE // 4, SIDE // 4)))
            indices = 100 * (1 - error) * random.random() * (indices > 0) + 150 * random.random() * blotches
        yield Path(image["file_name"]).stem, indices


def form_teams(clients, challenge):
    for team, (founder, *others) in TEAMS.items():
        clients[founder].join(challenge, accept_rules=True)
        code = clients[founder].name_team(challenge, team)["invitation"]
        for name in others:
            clients[name].join(challenge, accept_rules=True, team=code)


def populate(site, clients):
    organizer, sources, seeds = clients["organizer"], WORK / "sources", iter(range(1000))

    def enter(user, track, error, split="test", **options):
        predictions = simulate(organizer, organizer.track(track), split, error, next(seeds))
        about = {"method": "Simulated", "settings": {"error": str(error)}, "parameters": 1000, "milliseconds": 2.5}
        return clients[user].submit(track, predictions, wait=True, **about, **options)["id"]

    splitting = {"resplit": True, "ratios": [25, 15, 60], "serial": r"^(roll\d+)_"}
    import_dataset(organizer, "fabric", write_fabric(sources / "fabric-1", 24, corrected=False), **splitting)
    import_dataset(organizer, "patches", write_patches(sources / "patches"))
    import_dataset(organizer, "warm-cloth", write_warm_cloth(sources / "warm-cloth"))
    import_dataset(organizer, "streaks-voc", write_voc_streaks(sources / "streaks-voc"))
    import_dataset(organizer, "streaks-yolo", write_yolo_streaks(sources / "streaks-yolo"))
    organizer.apply(CUP)
    organizer.apply(TRANSFER)
    organizer.call("PATCH", "datasets/fabric/", terms="This data is synthetic.", challenges=["cup"])
    organizer.call("POST", "challenges/cup/announcements/", title="Open", body="The entries are simulated.")
    form_teams(clients, "cup")
    form_teams(clients, "transfer")
    for name in ("organizer", "alpha-1", "beta-1"):
        clients[name].call("POST", "datasets/fabric/accept-terms/")
    team = clients["beta-1"].call("GET", "challenges/cup/team/")["id"]
    organizer.call("POST", f"challenges/cup/teams/{team}/grant/", phase="boxes/main", count=2)

    verified = enter("alpha-1", "cup/boxes", 0.2)
    organizer.call("POST", f"submissions/{verified}/verify/", verified=True)
    clients["alpha-2"].choose_final(enter("alpha-2", "cup/boxes", 0.7))  # The Ladder withholds this one.
    enter("beta-1", "cup/boxes", 0.5)
    enter("beta-1", "cup/boxes", 0.5, check=True)
    enter("beta-1", "cup/boxes", 0.5, split="train", practice="train")
    with suppress(flawboard.Refused):
        made(WORK / "predictions" / "refused.json").write_text('[{"image_id": "no such image"}]')
        clients["beta-2"].submit("cup/boxes", WORK / "predictions" / "refused.json", wait=True)
    enter("alpha-1", "cup/masks", 0.6, phase="first")
    organizer.publish("cup/masks", "first")  # Its labels stay hidden, for the phases that go on.

    # The boxes are scored again on a second version, and the masks stay on the first.
    import_dataset(organizer, "fabric", write_fabric(sources / "fabric-2", 28, corrected=True), ratios=[25, 15, 60])
    organizer.call("PATCH", "challenges/cup/tracks/boxes/", version=2)
    until(lambda: organizer.track("cup/boxes")["version"] == 2, what="the rescoring")

    for track in ("cup/masks", "cup/sorting", "cup/heat", "transfer/voc"):
        enter("alpha-1", track, 0.5, phase="main")
        enter("beta-2", track, 0.3, phase="main")
    organizer.call("POST", f"submissions/{enter('alpha-2', 'cup/heat', 0.1)}/exclude/", reason="A simulated exclusion")
    organizer.run_baseline("texture-adaptive", "transfer/voc", study="transfer", wait=True)
    organizer.publish("transfer/voc", "main")
    organizer.call("POST", "challenges/transfer/tracks/voc/phases/main/release/")

    # Some downloads are packed already, and the others are left for whichever release opens the site.
    for version in snapshot.versions_of(organizer):
        for split in version["splits"]:
            snapshot.download(organizer, version, split["name"])
    organizer.call("POST", "uploads/", name="unfinished.zip", size=100, sha256="0" * 64)
    until(lambda: site.python(UNFINISHED_JOBS).strip() == "0", what="the rank ranges")


UNFINISHED_JOBS = """
from flawboard_site.jobs.models import Job
print(Job.objects.filter(finished_at=None).count())
"""

# What the API cannot set. It prints the two-factor secret.
MARK_AND_SECURE = f"""
from allauth.account.models import EmailAddress
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from flawboard_site.accounts.models import User
from flawboard_site.challenges.models import Team
from flawboard_site.datasets.models import Dataset
from flawboard_site.jobs.models import Job, Worker

Dataset.objects.update(synthetic=True)
Team.objects.filter(baseline=False).update(simulated=True)
Job.objects.exclude(worker="").update(worker="localhost:1")
Worker.objects.all().delete()
Worker.objects.create(name="localhost:1", queues={{"score": 1}}, ready=True, seen_at="2020-01-01T00:00Z")
user = User.objects.get(username="{TWO_FACTOR_USER}")
EmailAddress.objects.create(user=user, email=f"{{user.username}}@example.org", verified=True).set_as_primary()
secret = generate_totp_secret()
TOTP.activate(user, secret)
RecoveryCodes.activate(user)
print(secret)
"""

# A backup holds none of these: the hold of a backup that was killed, and Django's groups, which Flawboard never uses.
FILL_THE_REST = """
from django.contrib.auth.models import Permission
from flawboard_site.accounts.models import User
from flawboard_site.files.models import Hold

Hold.objects.create(until="2020-01-01T00:00Z")
user = User.objects.get(username="operator")
user.groups.create(name="unused")
user.user_permissions.add(Permission.objects.get(codename="view_user"))
"""


def compact_and_check(database):
    with closing(sqlite3.connect(database)) as connection:
        tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        filled = [name for name in tables if name.startswith(("flawboard_site_", "mfa_", "account_emailaddress"))]
        empty = [name for name in filled if not connection.execute(f"SELECT 1 FROM {name}").fetchone()]
        assert filled
        assert not empty, f"These tables are empty: {empty}"
        connection.execute("VACUUM")


def require_neutral(folder):
    """No file may name the machine that made it, or a path on it."""
    local = [PACKAGE.parents[1], Path(sys.prefix), FIXTURE.parents[2], Path.home(), f"{socket.gethostname()}:"]
    for path in folder.rglob("*"):
        content = path.read_bytes() if path.is_file() else b""
        found = [text for text in map(str, local) if text.encode() in content]
        assert not found, f"{path} holds {found}."


def pack(folder, name):
    def without_owner(member):
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    require_neutral(folder)
    with tarfile.open(FIXTURE / name, "w:xz", preset=9) as archive:
        archive.add(folder, ".", filter=without_owner)


def as_text(value, depth):
    """JSON with a line for each item down to `depth`, so that one image or one row of a board is one line."""
    if not depth or not isinstance(value, dict) or not value:
        return json.dumps(value, sort_keys=True)
    lines = [f"{json.dumps(key)}: {as_text(item, depth - 1)}" for key, item in sorted(value.items())]
    return "{\n" + ",\n".join(lines) + "\n}"


def main():
    assert metadata.version("flawboard") == "0.1.0", "Run this under the release that wrote format 1."
    WORK.mkdir()
    FIXTURE.mkdir(exist_ok=True)
    settings = {"REQUESTS_PER_MINUTE": 100_000}
    with Site(WORK, **settings) as site:
        roles = {"operator": ["--admin"], "organizer": ["--organizer"]}
        roles |= {name: [] for members in TEAMS.values() for name in members}
        tokens = {name: site.add_user(name, *flags) for name, flags in roles.items()}
        site.serve("--workers", 1)
        populate(site, {name: snapshot.FileClient(site.url, token) for name, token in tokens.items()})
    two_factor_secret = site.python(MARK_AND_SECURE).strip()

    site.run("backup", made(WORK / "backup" / "site.tar"))
    require_neutral(WORK / "backup")
    (FIXTURE / "backup.tar.xz").write_bytes(lzma.compress((WORK / "backup" / "site.tar").read_bytes(), preset=9))
    site.python(FILL_THE_REST)
    compact_and_check(site.data / "flawboard.sqlite3")
    pack(site.data, "data-folder.tar.xz")
    pack(WORK / "sources" / "fabric-2", "fabric-source.tar.xz")

    # Asking packs every download, so it comes after the archives.
    with Site(WORK, **settings).serve("--workers", 1) as reopened:
        answers = snapshot.take_snapshot(snapshot.FileClient(reopened.url, tokens["organizer"]))
    accounts = {name: {"password": site.passwords[name], "token": token} for name, token in tokens.items()}
    accounts[TWO_FACTOR_USER]["two_factor_secret"] = two_factor_secret
    about = "What Flawboard 0.1.0 answered. The data is synthetic, the entries are simulated, the accounts are made up."
    (FIXTURE / "record.json").write_text(as_text({"about": about, "accounts": accounts} | answers, depth=3) + "\n")
    shutil.rmtree(WORK)


if __name__ == "__main__":
    main()
