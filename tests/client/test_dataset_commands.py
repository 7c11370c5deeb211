"""An owner's way from a folder to a second version, through the command line alone."""

import csv
import io

import pytest

from tests.datasets import noise, save
from tests.sites import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("datasets")) as site:
        site.token = site.add_user("olga", "--organizer")
        yield site.serve("--workers", 1)


def dataset(site, *arguments, **options):
    return site.run("dataset", *arguments, token=site.token, **options)


def test_preview_changes_and_withdrawal(site):
    folder = site.folder / "tiles"
    for number in range(10):
        save(folder / "test" / ("good", "cut")[number % 2] / f"{number}.png", noise(number))
    dataset(site, "import", "tiles", folder, "--exclude", "test/good/8.png")
    dataset(site, "preview", "tiles", 1, "sample")
    assert sorted(path.name for path in site.folder.glob("sample/test/*")) == [f"{id}.png" for id in range(11, 20)]
    dataset(site, "publish", "tiles", 1)
    (folder / "test/good/0.png").rename(folder / "test/cut/0.png")

    second = dataset(site, "import", "tiles", folder, "--publish")

    assert "Images excluded by name: 1. Left out. Inherited from the version before." in second.stderr
    assert "Since the version before: 1 relabelled." in second.stdout
    assert dataset(site, "changes", "tiles", 2).stdout == "test/cut/0.png  Labels: from defect-free to cut.\n"
    (row,) = csv.DictReader(io.StringIO(dataset(site, "changes", "tiles", 2, "--csv").stdout))
    assert (row["change"], row["path_before"]) == ("relabelled", "test/good/0.png")
    with site.client(site.token) as client:
        for command, withdrawn in (("withdraw", True), ("reinstate", False)):
            dataset(site, command, "tiles", 1)
            assert bool(client.call("GET", "datasets/tiles/versions/1/")["withdrawn_at"]) == withdrawn
