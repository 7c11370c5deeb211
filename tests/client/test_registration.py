"""Answering the organizers' questions, and exporting the answers, on the command line."""

import csv

CUP = """
slug: cup
visibility: public
registration_questions: [{slug: affiliation, required: true}, {slug: student, choices: [yes, no]}]
"""


def test_join_names_the_questions_and_the_organizer_exports_the_answers(empty_site):
    site = empty_site
    boss, ada = site.add_user("boss", "--organizer"), site.add_user("ada")
    site.client(boss).apply(CUP)

    refused = site.run("join", "cup", token=ada, status=1)
    assert "student: Student (optional; one of: yes, no)" in refused.stdout + refused.stderr
    assert "flawboard join --answer affiliation=" in refused.stderr

    site.run("join", "cup", "--answer", "affiliation=Müll & Söhne", "--share-contact", token=ada)
    site.run("join", "cup", "--answer", "student=no", token=ada)
    assert [row["share_contact"] for row in site.client(boss).registrations("cup")] == [True]
    site.run("join", "cup", "--no-share-contact", token=ada)
    assert [row["share_contact"] for row in site.client(boss).registrations("cup")] == [False]

    site.run("challenge", "registrations", "cup", "people.csv", token=boss)
    with (site.folder / "people.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert (row["username"], row["Affiliation"], row["Student"]) == ("ada", "Müll & Söhne", "no")
