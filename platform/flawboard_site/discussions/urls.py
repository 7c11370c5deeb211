from django.urls import path

from flawboard_site.discussions import api, views
from flawboard_site.discussions.scopes import POST, THREAD, THREADS
from flawboard_site.web.api import api_view

urlpatterns = [
    path(THREADS, views.threads, name="threads"),
    path(f"{THREADS}new/", views.AskView.as_view(), name="ask_question"),
    path(THREAD, views.thread, name="thread"),
    path(f"{THREAD}reply/", views.ReplyView.as_view(), name="reply_to_thread"),
    path(f"{THREAD}moderation/", views.ModerateThreadView.as_view(), name="moderate_thread"),
    path(f"{POST}moderation/", views.ModeratePostView.as_view(), name="moderate_post"),
    path(f"{POST}delete/", views.DeletePostView.as_view(), name="delete_post"),
]

api_urlpatterns = [
    path(THREADS, api_view(api.list_threads, api.ask_question), name="list_threads"),
    path(THREAD, api_view(api.get_thread), name="get_thread"),
    path(f"{THREAD}posts/", api_view(api.reply_to_thread), name="reply_to_thread"),
    path(f"{THREAD}moderation/", api_view(api.moderate_thread), name="moderate_thread"),
    path(f"{POST}moderation/", api_view(api.moderate_post), name="moderate_post"),
    path(POST, api_view(api.delete_post), name="delete_post"),
]
