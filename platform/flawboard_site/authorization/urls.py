from django.urls import path

from flawboard_site.authorization import api, views
from flawboard_site.authorization.scopes import LOGIN
from flawboard_site.web.api import api_view

urlpatterns = [
    path("me/tokens/new/", views.AddTokenView.as_view(), name="add_token"),
    path("me/tokens/<int:token>/revoke/", views.RevokeTokenView.as_view(), name="revoke_token"),
    path("device/", views.enter_code, name="enter_code"),
    path(LOGIN, views.ApproveLoginView.as_view(), name="approve_login"),
    path(f"{LOGIN}deny/", views.DenyLoginView.as_view(), name="deny_login"),
]

api_urlpatterns = [
    path("me/tokens/", api_view(api.list_tokens, api.add_token), name="list_tokens"),
    path("me/tokens/<int:token>/", api_view(api.revoke_token), name="revoke_token"),
    path("device/", api_view(api.begin_login), name="begin_login"),
    path("device/token/", api_view(api.collect_token), name="collect_token"),
    path(f"{LOGIN}approve/", api_view(api.approve_login), name="approve_login"),
    path(f"{LOGIN}deny/", api_view(api.deny_login), name="deny_login"),
]
