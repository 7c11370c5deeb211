from django.urls import path

from flawboard_site.challenges.scopes import CHALLENGE
from flawboard_site.teams import api, views
from flawboard_site.teams.scopes import TEAM
from flawboard_site.web.api import api_view

INVITATION = "invitations/<slug:code>/"
OWN_TEAM = f"{CHALLENGE}team/"
REGISTRATION = f"{CHALLENGE}registrations/<int:registration>/"
QUESTIONS = f"{CHALLENGE}registration-questions/"
QUESTION = f"{QUESTIONS}<slug:question>/"

urlpatterns = [
    path(f"{CHALLENGE}join/", views.JoinChallengeView.as_view(), name="join_challenge"),
    path(INVITATION, views.AcceptInvitationView.as_view(), name="accept_invitation"),
    path(OWN_TEAM, views.own_team, name="team"),
    path(f"{OWN_TEAM}name/", views.NameTeamView.as_view(), name="name_team"),
    path(f"{OWN_TEAM}join/<slug:code>/", views.JoinTeamView.as_view(), name="join_team"),
    path(f"{OWN_TEAM}renew-link/", views.RenewTeamLinkView.as_view(), name="renew_team_link"),
    path(f"{OWN_TEAM}leave/", views.LeaveTeamView.as_view(), name="leave_team"),
    path(f"{CHALLENGE}people/", views.people, name="people"),
    path(REGISTRATION, views.DecideRegistrationView.as_view(), name="decide_registration"),
    path(f"{CHALLENGE}registration/", views.EditRegistrationView.as_view(), name="edit_registration"),
    path(QUESTIONS, views.registration_form, name="registration_form"),
    path(f"{QUESTIONS}new/", views.AddQuestionView.as_view(), name="add_registration_question"),
    path(f"{QUESTION}edit/", views.EditQuestionView.as_view(), name="edit_registration_question"),
    path(f"{QUESTION}delete/", views.DeleteQuestionView.as_view(), name="delete_registration_question"),
    path(f"{CHALLENGE}teams/new/", views.AddTeamView.as_view(), name="add_team"),
    path(f"{TEAM}exclude/", views.ExcludeTeamView.as_view(), name="exclude_team"),
    path(f"{TEAM}readmit/", views.ReadmitTeamView.as_view(), name="readmit_team"),
    path(f"{TEAM}remove-member/", views.RemoveMemberView.as_view(), name="remove_member"),
    path(f"{TEAM}grant/", views.GrantSubmissionsView.as_view(), name="grant_submissions"),
]

api_urlpatterns = [
    path(f"{CHALLENGE}join/", api_view(api.join_challenge), name="join_challenge"),
    path(INVITATION, api_view(api.get_invitation, api.accept_invitation), name="get_invitation"),
    path(OWN_TEAM, api_view(api.get_team, api.name_team), name="get_team"),
    path(f"{OWN_TEAM}join/<slug:code>/", api_view(api.get_team_invitation, api.join_team), name="join_team"),
    path(f"{OWN_TEAM}renew-link/", api_view(api.renew_team_link), name="renew_team_link"),
    path(f"{OWN_TEAM}leave/", api_view(api.leave_team), name="leave_team"),
    path(f"{CHALLENGE}registrations/", api_view(api.list_registrations), name="list_registrations"),
    path(REGISTRATION, api_view(api.decide_registration), name="decide_registration"),
    path(f"{CHALLENGE}registrations/export/", api_view(api.export_registrations), name="export_registrations"),
    path(f"{CHALLENGE}registration/", api_view(api.get_registration, api.edit_registration), name="get_registration"),
    path(QUESTIONS, api_view(api.add_registration_question), name="add_registration_question"),
    path(
        QUESTION,
        api_view(api.edit_registration_question, api.delete_registration_question),
        name="edit_registration_question",
    ),
    path(f"{CHALLENGE}teams/", api_view(api.list_teams, api.add_team), name="list_teams"),
    path(f"{TEAM}exclude/", api_view(api.exclude_team), name="exclude_team"),
    path(f"{TEAM}readmit/", api_view(api.readmit_team), name="readmit_team"),
    path(f"{TEAM}remove-member/", api_view(api.remove_member), name="remove_member"),
    path(f"{TEAM}grant/", api_view(api.grant_submissions), name="grant_submissions"),
]
