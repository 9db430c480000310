"""The addresses of recommendations."""

from django.urls import path
from django.utils.translation import gettext_lazy as _

from social.graph.urls import action_path
from social.recommendations import services, views

urlpatterns = [
    path("for-you/", views.for_you, name="for_you"),
    path("for-you/<str:sku>/dismiss/", views.dismiss_book, name="dismiss_book"),
    action_path(
        "dismiss",
        services.dismiss_person,
        _("We will not suggest %(name)s again."),
        "dismiss_person",
    ),
]
