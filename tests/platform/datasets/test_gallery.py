"""Moving about in a gallery without losing one's place."""

import html
import re

from flawboard_site.datasets.views import splits
from tests.platform.scenes import api, as_participant

SPLITS = "/datasets/cloth/versions/1/splits/"


def link(page, pattern):
    return html.unescape(re.search(pattern, page.text)[1])


def test_the_link_back_leads_to_the_page_that_holds_the_image_even_after_stepping_on(scene, monkeypatch):
    monkeypatch.setattr(splits, "IMAGES_PER_PAGE", 5)
    client = api(scene.organizer)
    second_page = client.get(f"{SPLITS}test/images/?state=defective&page=2")
    last_tile = re.findall(r'<a class="tile"[^>]* href="([^"]+)"', second_page.text)[-1]
    image = client.get(html.unescape(last_tile))
    following = client.get(link(image, r'href="([^"]+)" rel="next"'))

    for shown, number in ((image, 2), (following, 3)):
        address, anchor = link(shown, r'href="([^"]+)" rel="up"').split("#")
        assert address == f"{SPLITS}test/images/?state=defective&page={number}"
        assert f'id="{anchor}"' in client.get(address).text


def test_switching_split_keeps_the_filters_that_the_viewer_may_use_there(scene):
    def switch(client, split):
        page = client.get(f"{SPLITS}train/images/?state=defective&name=hole&page=2")
        address = link(page, rf'<a href="([^"]+)">{split}</a>')
        assert client.get(address).status_code == 200
        return address.removeprefix(f"{SPLITS}{split}/images/")

    participant = as_participant()
    assert switch(participant, "val") == switch(api(scene.organizer), "test") == "?state=defective&name=hole"
    assert switch(participant, "test") == ""
