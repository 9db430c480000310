"""The messenger's pages, by feature. `/events` is served by `messenger.live.endpoint`."""

from django.urls import path

from messenger.clubs import views as clubs
from messenger.comments import views as comments
from messenger.conversations import json_views
from messenger.conversations import views as conversations
from messenger.moderation import views as moderation
from messenger.notices import views as notices
from messenger.schedules import views as schedules
from messenger.subscriptions import feeds
from messenger.subscriptions import views as subscriptions

app_name = "messenger"
urlpatterns = [
    # Conversations
    path("messages/", conversations.conversation_list, name="list"),
    path("messages/search/", conversations.search_messages, name="search"),
    path("messages/badge/", json_views.badge, name="badge"),
    path("messages/new/", conversations.new_conversation, name="new_group"),
    path("messages/new/send/", json_views.new_conversation, name="new_group_send"),
    path("messages/share/<str:sku>/", conversations.share_book, name="share"),
    path("messages/share/<str:sku>/send/", json_views.share_book, name="share_send"),
    path("messages/to/<str:username>/", conversations.write_to, name="write_to"),
    path("messages/to/<str:username>/send/", json_views.send),
    path("messages/to/<str:username>/updates/", json_views.updates),
    path("messages/<int:pk>/", conversations.conversation_page, name="conversation"),
    path("messages/<int:pk>/send/", json_views.send),
    path("messages/<int:pk>/updates/", json_views.updates),
    path("messages/<int:pk>/read/", json_views.mark_read),
    path("messages/<int:pk>/group/", conversations.group_details, name="group"),
    path("messages/<int:pk>/mute/", conversations.mute, name="mute"),
    path(
        "messages/<int:pk>/<int:seq>/delete/", conversations.delete_message, name="delete_message"
    ),
    path("messages/order/<int:number>/", conversations.about_order, name="about_order"),
    path(
        "messages/order/<int:number>/send/", json_views.write_about_order, name="about_order_send"
    ),
    path(
        "messages/order/<int:number>/dismiss/",
        conversations.dismiss_question,
        name="dismiss_question",
    ),
    path("messages/unsubscribe/<str:token>/", conversations.unsubscribe, name="unsubscribe"),
    path("account/messages/", conversations.preferences, name="preferences"),
    # Notices
    path("messages/notices/", notices.notice_list, name="notices"),
    # Clubs
    path("clubs/", clubs.club_list, name="clubs"),
    path("clubs/new/", clubs.start_club, name="club_found"),
    path("clubs/<int:pk>/", clubs.club_page, name="club"),
    path("clubs/<int:pk>/join/", clubs.join_club, name="club_join"),
    path("clubs/<int:pk>/leave/", clubs.leave_club, name="club_leave"),
    path("clubs/<int:pk>/withdraw/", clubs.withdraw_or_decline, name="club_withdraw"),
    path("clubs/<int:pk>/edit/", clubs.edit_club, name="club_edit"),
    path("clubs/<int:pk>/book/", clubs.choose_book, name="club_book"),
    path("clubs/<int:pk>/people/<slug:which>/", clubs.people, name="club_people"),
    path("clubs/<int:pk>/moderate/", clubs.moderate, name="club_act"),
    path("clubs/<int:pk>/close/", clubs.close_club, name="club_close"),
    path("clubs/<int:pk>/reading/", schedules.reading_page, name="club_reading"),
    # Comments
    path("books/<str:sku>/comments/", comments.comments_page, name="comments"),
    path("books/<str:sku>/comments/furthest/", comments.say_chapter, name="say_chapter"),
    path("books/<str:sku>/read/<int:number>/comments/", comments.margin, name="margin"),
    path("comments/<int:pk>/delete/", comments.delete_comment, name="delete_comment"),
    # Moderation
    path("comments/<int:pk>/report/", moderation.report_comment, name="report_comment"),
    path("messages/<int:pk>/<int:seq>/report/", moderation.report_message, name="report_message"),
    path("messages/<int:pk>/group/report/", moderation.report_group, name="report_group"),
    path("people/<str:username>/report/", moderation.report_member, name="report_member"),
    path("clubs/<int:pk>/report/", moderation.report_club, name="report_club"),
    path("reviews/<int:pk>/report/", moderation.report_review, name="report_review"),
    # Subscriptions
    path("account/subscriptions/", subscriptions.subscription_list, name="subscriptions"),
    path(
        "account/subscriptions/books/<str:sku>/",
        subscriptions.change_for_book,
        name="subscribe_book",
    ),
    path(
        "account/subscriptions/authors/<int:pk>/",
        subscriptions.change_for_author,
        name="subscribe_author",
    ),
    path(
        "account/subscriptions/stop/<str:token>/", subscriptions.stop_mail, name="stop_chapter_mail"
    ),
    path("books/<str:sku>/feed/", feeds.book_feed, name="book_feed"),
    # Not under /authors/ID/, where the next part of the path is read as the author's name.
    path("feeds/authors/<int:pk>/", feeds.author_feed, name="author_feed"),
]
