from django.urls import path

from messenger.clubs import moderator_views, views

urlpatterns = [
    path("clubs/", views.club_list, name="clubs"),
    path("clubs/new/", views.found, name="club_found"),
    path("clubs/<int:pk>/", views.club_page, name="club"),
    path("clubs/<int:pk>/join/", views.join, name="club_join"),
    path("clubs/<int:pk>/leave/", views.leave, name="club_leave"),
    path("clubs/<int:pk>/withdraw/", views.withdraw, name="club_withdraw"),
    path("clubs/<int:pk>/edit/", moderator_views.edit, name="club_edit"),
    path("clubs/<int:pk>/book/", moderator_views.choose_book, name="club_book"),
    path("clubs/<int:pk>/people/<slug:which>/", moderator_views.people, name="club_people"),
    path("clubs/<int:pk>/moderate/", moderator_views.act, name="club_act"),
    path("clubs/<int:pk>/close/", moderator_views.close, name="club_close"),
]
