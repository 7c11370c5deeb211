from django.urls import path

from flawboard_site.challenges.scopes import CHALLENGE
from flawboard_site.web.api import api_view
from flawboard_site.winners import api, views
from flawboard_site.winners.scopes import AWARD, MATERIALS

urlpatterns = [
    path(f"{CHALLENGE}winners/", views.winners, name="winners"),
    path(f"{CHALLENGE}materials/", views.materials, name="materials"),
    path(f"{CHALLENGE}materials/ask/", views.RequestMaterialsView.as_view(), name="request_materials"),
    path(f"{MATERIALS}withdraw/", views.WithdrawRequestView.as_view(), name="withdraw_request"),
    path(f"{MATERIALS}deliver/", views.DeliverView.as_view(), name="deliver"),
    path(f"{CHALLENGE}awards/new/", views.GiveAwardView.as_view(), name="give_award"),
    path(f"{AWARD}take-back/", views.TakeBackAwardView.as_view(), name="take_back_award"),
]

api_urlpatterns = [
    path(f"{CHALLENGE}materials/", api_view(api.list_materials, api.request_materials), name="list_materials"),
    path(f"{CHALLENGE}team/materials/", api_view(api.get_own_materials), name="get_own_materials"),
    path(MATERIALS, api_view(api.get_materials, api.withdraw_request), name="get_materials"),
    path(f"{MATERIALS}deliveries/", api_view(api.deliver), name="deliver"),
    path(f"{MATERIALS}deliveries/<int:delivery>/", api_view(api.download_delivery), name="download_delivery"),
    path(f"{CHALLENGE}awards/", api_view(api.list_awards, api.give_award), name="list_awards"),
    path(AWARD, api_view(api.take_back_award), name="take_back_award"),
]
