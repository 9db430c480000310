"""The addresses of people."""

from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from social.graph import services, views


def action_path(
    word: str, action: views.Action, done: StrOrPromise = "", name: str = ""
) -> URLPattern:
    arguments = {"action": action, "done": done}
    return path(f"people/<str:username>/{word}/", views.act_on_member, arguments, name=name or word)


urlpatterns = [
    path("people/", views.people, name="people"),
    path("people/<str:username>/", views.profile, name="profile"),
    path("follow-requests/", views.follow_requests, name="follow_requests"),
    action_path("follow", services.follow_member, _("You now follow %(name)s.")),
    action_path("unfollow", services.unfollow_member),
    action_path("block", services.block_member),
    action_path("unblock", services.unblock_member),
    action_path("approve", services.approve_follower, _("%(name)s now follows you.")),
    action_path("decline", services.decline_follower),
    action_path(
        "remove", services.remove_follower, _("%(name)s no longer follows you."), "remove_follower"
    ),
]
