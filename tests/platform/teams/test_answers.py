"""The organizers' own registration questions, and the export of what people share."""

import csv
import io

import pytest
import yaml

from flawboard_site.teams import services
from flawboard_site.teams.models import Answer
from tests.platform.cup import CUP
from tests.platform.scenes import UserFactory, api

FILE = """
slug: cup
registration_questions:
  - {slug: affiliation, required: true}
  - {slug: student, label: "Are you a student?", choices: [yes, no]}
"""


@pytest.fixture
def cup(cup):
    assert apply(cup, FILE).status_code == 200
    return cup


@pytest.fixture
def cy(db):
    return UserFactory(username="cy")


def apply(cup, text):
    return api(cup.organizer).post("/api/v1/challenges/apply/", {"yaml": text})


def exported(cup):
    text = api(cup.organizer).get(f"{CUP}registrations/export/").text.removeprefix("\ufeff")
    return {row.pop("username"): row for row in csv.DictReader(io.StringIO(text))}


def test_the_questions_go_through_the_challenge_file_unchanged(cup):
    questions = [
        {"slug": "affiliation", "label": "Affiliation", "required": True, "choices": []},
        {"slug": "student", "label": "Are you a student?", "required": False, "choices": ["yes", "no"]},
    ]
    text = api(cup.organizer).get(f"{CUP}configuration/").text
    assert (
        yaml.safe_load(text)["registration_questions"] == api().get(CUP).json()["registration_questions"] == questions
    )
    logged = cup.challenge.events.count()
    assert (apply(cup, text).status_code, apply(cup, "slug: cup").status_code) == (200, 200)
    assert (cup.challenge.events.count(), cup.challenge.registration_questions.count()) == (logged, 2)
    assert "is given 2 times" in apply(cup, FILE.replace("slug: student", "slug: affiliation")).text
    many = ", ".join(f"{{slug: q{number}}}" for number in range(19))
    assert "at most 20 questions" in apply(cup, f"slug: cup\nregistration_questions: [{many}]").text


@pytest.mark.parametrize(
    ("answers", "status", "words"),
    [
        ({}, 403, "To join, answer “Affiliation”. On the command line: flawboard join --answer affiliation="),
        ({"affiliation": "  "}, 403, "To join, answer “Affiliation”."),
        ({"afiliation": "Mill"}, 400, "The challenge asks: affiliation, student."),
        ({"affiliation": "Mill", "student": "maybe"}, 400, "student: “maybe” is not one of: yes, no."),
        ({"affiliation": "x" * 501}, 400, "no more than 500 characters"),
    ],
)
def test_nobody_joins_with_a_missing_or_wrong_answer(cup, cy, answers, status, words):
    assert words in cup.post(cy, "join/", status, answers=answers)["error"]["message"]
    assert not cy.registrations.exists()


def test_naming_a_team_is_no_way_round_a_required_question_and_earlier_members_go_on(cup, ada, cy):
    assert [api(user).put(f"{CUP}team/", {"name": user.username}).status_code for user in (cy, ada)] == [403, 200]


@pytest.mark.parametrize("way", ["join", "invitation", "team"])
def test_every_way_in_asks_the_questions(cup, ada, cy, way):
    address = {
        "join": "/challenges/cup/join/",
        "invitation": f"/invitations/{cup.challenge.invitation}/",
        "team": services.ensure_team(cup.challenge, ada).get_invitation_url(),
    }[way]
    client = api(cy)
    form = client.get(address).text
    assert ("Are you a student? (optional)" in form, "export your answers" in form, "checked" in form) == (
        True,
        True,
        False,
    )

    refused = client.post(address, {"answers.affiliation": "", "answers.student": "no"})
    assert ("To join, answer" in refused.text, '<option value="no" selected>' in refused.text) == (True, True)
    assert client.post(address, {"answers.affiliation": "Mill", "answers.student": ""}).status_code == 302
    assert (cy.registrations.get().answered, cy.registrations.get().shares_contact) == ({"affiliation": "Mill"}, False)


def test_an_address_is_exported_only_while_its_owner_agrees(cup, ada, cy):
    cup.post(cy, "join/", answers={"affiliation": "=Müll, 織物", "student": True}, share_contact=True)
    rows = exported(cup)
    assert rows["cy"] | {"registered": ""} == {
        "email": "cy@example.org",
        "status": "approved",
        "team": "",
        "registered": "",
        "Affiliation": "'=Müll, 織物",
        "Are you a student?": "yes",
    }
    assert (rows["ada"]["email"], rows["ada"]["Affiliation"]) == ("", "")

    def shown():
        places = (f"{CUP}registrations/", f"{CUP}registrations/export/", "/challenges/cup/people/?show=registrations")
        texts = [api(cup.organizer).get(place).text for place in places]
        return [[email for email in (ada.email, cy.email) if email in text] for text in texts]

    assert shown() == [[cy.email]] * 3
    cup.post(cy, "join/")  # Joining again changes nothing that it leaves out.
    assert shown() == [[cy.email]] * 3
    cup.set(visibility="sealed")
    cy.registrations.update(status="rejected")
    api(cy).patch(f"{CUP}registration/", {"share_contact": False, "answers": {"student": ""}}, format="json")
    assert shown() == [[]] * 3
    assert api(cy).get(f"{CUP}registration/").json()["answers"] == {"affiliation": "=Müll, 織物"}


def test_a_required_answer_can_change_but_not_go(cup, cy):
    cup.post(cy, "join/", answers={"affiliation": "Mill"})
    for text, status in (("", 400), ("Lab", 200)):
        response = api(cy).patch(f"{CUP}registration/", {"answers": {"affiliation": text}}, format="json")
        assert response.status_code == status
    assert exported(cup)["cy"]["Affiliation"] == "Lab"


def test_accepting_new_rules_keeps_what_was_shared(cup, cy):
    cup.post(cy, "join/", answers={"affiliation": "Mill"}, share_contact=True)
    cup.set(rules="Be fair.")
    form = api(cy).get("/challenges/cup/join/").text
    assert ('value="Mill"' in form, 'name="share_contact" checked' in form) == (True, True)
    assert cup.post(cy, "join/", accept_rules=True)["email"] == cy.email


def test_deleting_a_question_deletes_its_answers(cup, cy):
    cup.post(cy, "join/", answers={"affiliation": "Mill", "student": "NO"})
    assert api(cup.organizer).delete(f"{CUP}registration-questions/affiliation/").status_code == 204
    assert list(Answer.objects.values_list("text", flat=True)) == ["no"]
