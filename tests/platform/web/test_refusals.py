"""A refusal in a browser is a page, in the words of pages."""

import ast
import re
from pathlib import Path

import flawboard_eval.datasets
import flawboard_site
from flawboard_site.web.templatetags import without_flags
from tests.platform import editing
from tests.platform.scenes import api

AS_A_LINK = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
DATA = "/challenges/cloth/tracks/cloth/data/"
# Their commands go only to a script, as the answer to a token or as a needed step, or into a notebook.
FOR_SCRIPTS = {"accounts/tokens.py", "authorization/limits.py", "challenges/notebooks.py", "teams/answers.py"}
FLAG_OR_COMMAND = re.compile(r"(?<![\w(-])--[a-z]{2}|`flawboard ")


def test_the_sample_link_leads_to_the_terms_and_back_while_scripts_still_get_json(scene, ada):
    editing.update(scene.dataset, {"terms": "Research only."})
    sample, link = f"{scene.at}sample/", AS_A_LINK | {"Referer": f"http://testserver{DATA}"}
    assert api().get(sample, headers=link).url == f"/accounts/login/?next={DATA}"
    browser = api(ada)
    error = browser.get(sample, headers={"Accept": "*/*"}).json()["error"]
    assert (error["code"], error["message"].endswith("--accept-terms")) == ("terms_not_accepted", True)
    assert api().get(sample, headers=AS_A_LINK | {"Authorization": "Bearer wrong"}).json()["error"]

    assert browser.post(browser.get(sample, headers=link).url).url == DATA
    assert browser.get(sample, headers=link)["Content-Disposition"].startswith("attachment")


def test_a_link_to_a_download_that_is_refused_or_missing_gives_a_page(scene, ada):
    for address, status in (("challenges/cloth/configuration/", 403), ("submissions/7/file/", 404), ("nothing/", 404)):
        response = api(ada).get(f"/api/v1/{address}", headers=AS_A_LINK)
        assert (response.status_code, "flawboard/site.css" in response.text) == (status, True)


def test_a_page_asks_for_the_rules_without_naming_a_command(scene, ada):
    editing.update(scene.challenge, {"rules": "Be fair."})
    page = api(ada).post("/challenges/cloth/join/").text
    assert ("rules first." in page, "--accept" in page) == (True, False)


def test_the_importers_flags_become_the_labels_of_its_fields(scene):
    message = "--colors gives 2 colours.\nLeave out --keep-names. See a--seed.png and --seeds."
    assert without_flags(message) == (
        "The import option “Colors” gives 2 colours.\n"
        "Leave out the import option “Keep names”. See a--seed.png and --seeds."
    )
    form = api(scene.organizer).get("/datasets/cloth/versions/new/").text
    assert ("> Colors <" in form, "> Keep names <" in form) == (True, True)


def messages_in(path):
    """Its strings, but for docstrings and the `command` of a step that is needed, which only the API gives."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        if is_text and node not in docstrings and not node.value.startswith("flawboard "):
            yield node.value


def test_no_message_that_can_reach_a_page_names_a_flag():
    site, importer = (Path(package.__file__).parent for package in (flawboard_site, flawboard_eval.datasets))
    paths = [path for path in site.glob("*/**/*.py") if "operations" not in path.parts]
    paths = [path for path in paths if path.relative_to(site).as_posix() not in FOR_SCRIPTS]
    paths += importer.glob("*/**/*.py")
    messages = [message for path in paths for message in messages_in(path)]
    assert any(map(FLAG_OR_COMMAND.search, messages)), "The search must be able to succeed."
    assert [message for message in messages if FLAG_OR_COMMAND.search(without_flags(message))] == []


def test_allauth_puts_an_error_under_its_field(db):
    page = api().post("/accounts/signup/", {"username": "ada", "password1": "short", "password2": "short"}).text
    order = ['for="id_password1"', 'name="password1"', "This password is too short", 'for="id_password2"']
    assert sorted(order, key=page.index) == order
