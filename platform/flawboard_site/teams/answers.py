"""What people tell the organizers when they register: their answers, and their address if they agree to that."""

from collections.abc import Iterable, Mapping

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse

from flawboard_eval.refusals import Refused, brief, some
from flawboard_site.challenges.models import Challenge, Registration, RegistrationQuestion
from flawboard_site.events.services import record
from flawboard_site.teams import events
from flawboard_site.teams.serializers import AnswersInput, answers_serializer
from flawboard_site.web import spreadsheets
from flawboard_site.web.errors import JoinNeeded
from flawboard_site.web.failures import flattened, in_words
from flawboard_site.web.inputs import UNSET

COLUMNS = ("username", "email", "status", "team", "registered")


def require_answers(challenge: Challenge, answers: Mapping[str, str]) -> None:
    """Of a newcomer. A question that is added later shuts nobody out."""
    questions = list(challenge.registration_questions.all())
    checked = _checked(questions, answers)
    if missing := [question for question in questions if question.required and not checked.get(question.slug)]:
        labels = ", ".join(f"“{question.label}”" for question in missing)
        options = " ".join(f"--answer {question.slug}=..." for question in missing)
        address = reverse("join_challenge", args=[challenge.slug])
        raise JoinNeeded(f"To join, answer {labels}.", address, f"flawboard join {options}")


def _checked(questions: list[RegistrationQuestion], answers: Mapping[str, str]) -> dict[str, str]:
    slugs = [question.slug for question in questions]
    for slug in answers:
        if slug not in slugs:
            raise Refused(
                f"There is no question “{brief(slug, 50)}”. The challenge asks: {some(slugs, 20) or 'nothing'}."
            )
    serializer = answers_serializer(questions)(data=answers)
    if not serializer.is_valid():
        raise Refused(in_words(flattened(serializer.errors)))
    return dict(serializer.validated_data)


def store_answers(registration: Registration, data: AnswersInput) -> None:
    """Under the challenge's lock. An empty answer takes the earlier one back, and what is left out stays."""
    questions = {question.slug: question for question in registration.challenge.registration_questions.all()}
    for slug, text in _checked(list(questions.values()), data.answers).items():
        question = questions[slug]
        if text:
            registration.answers.update_or_create(question=question, defaults={"text": text})
        elif registration.answers.filter(question=question).delete()[0] and question.required:
            raise Refused(f"“{question.label}” needs an answer.")
    if data.share_contact is not UNSET:
        registration.shares_contact = data.share_contact
        registration.save(update_fields=["shares_contact"])


@transaction.atomic
def change_answers(registration: Registration, data: AnswersInput) -> Registration:
    """The event holds no answer, so that one which is taken back is gone."""
    registration.challenge.lock()
    before = (registration.answered, registration.shares_contact)
    store_answers(registration, data)
    if (registration.answered, registration.shares_contact) != before:
        record(events.ANSWERS_CHANGED, registration, actor=registration.user)
    return registration


def registrations_in(challenge: Challenge) -> QuerySet[Registration]:
    registrations = challenge.registrations.select_related("user", "team", "awaited_team")
    return registrations.prefetch_related("answers__question")


def as_csv(challenge: Challenge) -> str:
    questions = list(challenge.registration_questions.all())
    header = [*COLUMNS, *(question.label for question in questions)]
    rows = (_row(registration, questions) for registration in registrations_in(challenge))
    return spreadsheets.for_spreadsheets(header, rows)


def _row(registration: Registration, questions: Iterable[RegistrationQuestion]) -> list[str]:
    answered = registration.answered
    return [
        registration.user.username,
        registration.shared_email,
        registration.status,
        registration.team.name if registration.team else "",
        registration.created_at.isoformat(timespec="seconds"),
        *(answered.get(question.slug, "") for question in questions),
    ]
