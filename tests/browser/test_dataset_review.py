"""An owner settles a folder, looks at the preview, publishes, reads the changes and withdraws, in a browser."""

from playwright.sync_api import expect

from tests.browser.steps import follow, send
from tests.datasets import noise, save, write_coco
from tests.sites import Site

LOADED = "images => images.length > 0 && images.every(image => image.complete && image.naturalWidth > 0)"


def test_from_an_unexplained_folder_to_a_withdrawn_version(visit, tmp_path):
    folder = tmp_path / "cloth"
    documents = write_coco(folder)
    save(folder / "oddments/a.png", noise(1))
    with Site(tmp_path / "site") as site:
        token = site.add_user("olga", "--organizer")
        client = site.serve("--workers", 1).client(token)
        client.import_dataset("cloth", folder)
        page = visit(site, "olga")

        page.goto("/datasets/cloth/versions/1/", wait_until="networkidle")
        expect(page.locator("#roles tbody").first).to_contain_text("oddments/")
        assert page.locator("#roles tr.unexplained img").evaluate_all(LOADED)
        send(page, "Leave out")
        follow(page, "See what participants get")
        expect(page.locator("#sample-test")).to_contain_text("test/1001.png")
        assert page.locator("#sample-test img").evaluate_all(LOADED)
        follow(page, "Publish")
        send(page, "Publish")

        mended = documents["test"]["annotations"][0]
        mended["category_id"] = 3 - mended["category_id"]
        save(folder / "test/_annotations.coco.json", documents["test"])
        client.import_dataset("cloth", folder, publish=True)
        page.goto("/datasets/cloth/versions/2/")
        follow(page, "See each change")
        expect(page.locator(".change")).to_contain_text("1 stain changed to hole")
        expect(page.locator(".change rect.changed")).to_have_count(2)

        page.goto("/datasets/cloth/versions/1/")
        follow(page, "Withdraw")
        send(page, "Withdraw")
        expect(page.locator("h1")).to_contain_text("withdrawn")
        page.wait_for_load_state("networkidle")  # Its thumbnails, before the site stops.
        client.close()
