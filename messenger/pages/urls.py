from django.urls import path

from messenger.pages import grouping, listing, scripted, sharing, thread

urlpatterns = [
    path("messages/", listing.conversation_list, name="list"),
    path("messages/new/", grouping.start, name="new_group"),
    path("messages/new/send/", grouping.start_by_script, name="new_group_send"),
    path("messages/badge/", scripted.badge, name="badge"),
    path("messages/share/<str:sku>/", sharing.share_book, name="share"),
    path("messages/share/<str:sku>/send/", sharing.share_by_script, name="share_send"),
    path("messages/to/<str:username>/", thread.write_to, name="write_to"),
    path("messages/to/<str:username>/send/", scripted.send),
    path("messages/to/<str:username>/updates/", scripted.updates),
    path("messages/<int:pk>/", thread.conversation_page, name="conversation"),
    path("messages/<int:pk>/send/", scripted.send),
    path("messages/<int:pk>/updates/", scripted.updates),
    path("messages/<int:pk>/read/", scripted.read),
    path("messages/<int:pk>/group/", grouping.details, name="group"),
    path("messages/<int:pk>/mute/", thread.mute, name="mute"),
    path("messages/<int:pk>/<int:seq>/delete/", thread.delete_message, name="delete_message"),
]
