"""The home page and a challenge's overview show boards, so they are in `leaderboards`. Manage is in `submissions`."""

from django.urls import path

from flawboard_site.challenges import track_data
from flawboard_site.challenges.api import challenges, configuration, tracks
from flawboard_site.challenges.scopes import CHALLENGE, PHASE, TRACK
from flawboard_site.challenges.views import challenges as challenge_views
from flawboard_site.challenges.views import tracks as track_views
from flawboard_site.web.api import api_view

PAGE = f"{CHALLENGE}pages/<slug:page>/"
ANNOUNCEMENT = f"{CHALLENGE}announcements/<int:announcement>/"
REPORTED = f"{TRACK}reported/<int:reported>/"

urlpatterns = [
    path("challenges/new/", challenge_views.AddChallengeView.as_view(), name="add_challenge"),
    path("challenges/apply/", challenge_views.ApplyConfigurationView.as_view(), name="apply_configuration"),
    path("challenges/from-preset/", challenge_views.UsePresetView.as_view(), name="use_preset"),
    path(f"{CHALLENGE}edit/", challenge_views.EditChallengeView.as_view(), name="edit_challenge"),
    path(f"{CHALLENGE}delete/", challenge_views.DeleteChallengeView.as_view(), name="delete_challenge"),
    path(f"{CHALLENGE}renew-invitation/", challenge_views.RenewInvitationView.as_view(), name="renew_invitation"),
    path(f"{CHALLENGE}rules/", challenge_views.rules, name="rules"),
    path(f"{CHALLENGE}events/", challenge_views.events, name="events"),
    path(f"{CHALLENGE}pages/new/", challenge_views.AddPageView.as_view(), name="add_page"),
    path(PAGE, challenge_views.text_page, name="text_page"),
    path(f"{PAGE}edit/", challenge_views.EditPageView.as_view(), name="edit_page"),
    path(f"{PAGE}delete/", challenge_views.DeletePageView.as_view(), name="delete_page"),
    path(f"{CHALLENGE}announcements/new/", challenge_views.AnnounceView.as_view(), name="announce"),
    path(f"{ANNOUNCEMENT}delete/", challenge_views.DeleteAnnouncementView.as_view(), name="delete_announcement"),
    path(f"{CHALLENGE}tracks/new/", track_views.AddTrackView.as_view(), name="add_track"),
    path(f"{TRACK}data/", track_data.data_page, name="data"),
    path(f"{TRACK}edit/", track_views.EditTrackView.as_view(), name="edit_track"),
    path(f"{TRACK}delete/", track_views.DeleteTrackView.as_view(), name="delete_track"),
    path(f"{TRACK}phases/new/", track_views.AddPhaseView.as_view(), name="add_phase"),
    path(f"{PHASE}edit/", track_views.EditPhaseView.as_view(), name="edit_phase"),
    path(f"{PHASE}delete/", track_views.DeletePhaseView.as_view(), name="delete_phase"),
    path(f"{PHASE}publish/", track_views.PublishPhaseView.as_view(), name="publish_phase"),
    path(f"{PHASE}release/", track_views.ReleaseLabelsView.as_view(), name="release_labels"),
    path(f"{TRACK}reported/new/", track_views.AddReportedView.as_view(), name="add_reported"),
    path(f"{REPORTED}delete/", track_views.DeleteReportedView.as_view(), name="delete_reported"),
]

api_urlpatterns = [
    path("challenges/", api_view(challenges.list_challenges, challenges.add_challenge), name="list_challenges"),
    path("challenges/apply/", api_view(configuration.apply_configuration), name="apply_configuration"),
    path("challenges/apply/preview/", api_view(configuration.preview_configuration), name="preview_configuration"),
    path("challenges/from-preset/", api_view(configuration.use_preset), name="use_preset"),
    path(
        CHALLENGE,
        api_view(challenges.get_challenge, challenges.edit_challenge, challenges.delete_challenge),
        name="get_challenge",
    ),
    path(f"{CHALLENGE}configuration/", api_view(configuration.export_configuration), name="export_configuration"),
    path(f"{CHALLENGE}renew-invitation/", api_view(challenges.renew_invitation), name="renew_invitation"),
    path(f"{CHALLENGE}events/", api_view(challenges.list_events), name="list_events"),
    path(f"{CHALLENGE}pages/", api_view(challenges.add_page), name="add_page"),
    path(PAGE, api_view(challenges.edit_page, challenges.delete_page), name="edit_page"),
    path(
        f"{CHALLENGE}announcements/",
        api_view(challenges.list_announcements, challenges.announce),
        name="list_announcements",
    ),
    path(ANNOUNCEMENT, api_view(challenges.delete_announcement), name="delete_announcement"),
    path(f"{CHALLENGE}tracks/", api_view(tracks.add_track), name="add_track"),
    path(TRACK, api_view(tracks.get_track, tracks.edit_track, tracks.delete_track), name="get_track"),
    path(f"{TRACK}sample/", api_view(track_data.download_sample), name="download_sample"),
    path(f"{TRACK}notebook/", api_view(track_data.download_notebook), name="download_notebook"),
    path(f"{TRACK}phases/", api_view(tracks.add_phase), name="add_phase"),
    path(PHASE, api_view(tracks.edit_phase, tracks.delete_phase), name="edit_phase"),
    path(f"{PHASE}publish/", api_view(tracks.publish_phase), name="publish_phase"),
    path(f"{PHASE}release/", api_view(tracks.release_labels), name="release_labels"),
    path(f"{TRACK}reported/", api_view(tracks.add_reported), name="add_reported"),
    path(REPORTED, api_view(tracks.delete_reported), name="delete_reported"),
]
