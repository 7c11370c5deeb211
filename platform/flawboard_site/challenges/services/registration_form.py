"""The organizers' own questions, which people answer when they join."""

from django.db import transaction

from flawboard_eval.refusals import Refused
from flawboard_site.accounts.models import User
from flawboard_site.challenges import events, snapshots
from flawboard_site.challenges.inputs import NewRegistrationQuestionInput, RegistrationQuestionInput
from flawboard_site.challenges.models import Challenge, RegistrationQuestion
from flawboard_site.challenges.services.editing import copy_given, record_changes
from flawboard_site.web.slugs import require_free_slug, require_same_slug

FIELDS = ("label", "required", "choices")
MOST_QUESTIONS = 20


@transaction.atomic
def add_question(challenge: Challenge, data: NewRegistrationQuestionInput, *, actor: User) -> RegistrationQuestion:
    challenge.lock()
    require_free_slug(data.slug, challenge.registration_questions.all())
    if challenge.registration_questions.count() >= MOST_QUESTIONS:
        raise Refused(f"A registration form has at most {MOST_QUESTIONS} questions.")
    question = RegistrationQuestion(challenge=challenge, slug=data.slug, label=data.slug.capitalize())
    copy_given(data, question, FIELDS)
    question.save()
    record_changes(events.QUESTION_ADDED, question, before={}, after=snapshots.of_question(question), actor=actor)
    return question


@transaction.atomic
def edit_question(
    question: RegistrationQuestion, data: RegistrationQuestionInput, *, actor: User
) -> RegistrationQuestion:
    require_same_slug(data.slug, question.slug)
    before = snapshots.of_question(question)
    copy_given(data, question, FIELDS)
    question.save()
    record_changes(events.QUESTION_EDITED, question, before=before, after=snapshots.of_question(question), actor=actor)
    return question


@transaction.atomic
def delete_question(question: RegistrationQuestion, *, actor: User) -> None:
    question.challenge.lock()  # Someone may be answering it.
    record_changes(events.QUESTION_DELETED, question, before=snapshots.of_question(question), after={}, actor=actor)
    question.delete()
