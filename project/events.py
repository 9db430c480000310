"""Every signal and event, with its subscribers in the order in which they run.

This is how an app tells the apps above it, which it may not import. The `signals.py` of each
feature says what is sent, and when.
"""

from allauth.account.signals import email_confirmed, user_signed_up
from celery.signals import task_prerun
from django.contrib.auth.signals import user_logged_in, user_logged_out
from django.core.signals import request_finished, request_started
from django.db.backends.signals import connection_created
from django.db.models.signals import post_delete, post_migrate, post_save, pre_delete

from accounts.models import ApiToken, Member
from accounts.moderation.signals import report_decided, report_upheld
from accounts.roles import MODERATOR
from accounts.signals import member_confirmed, sessions_ended
from analytics.counters import receivers as counters
from analytics.logs import receivers as logs
from analytics.ranking import receivers as ranking
from core import time_zone
from core.cache import versions
from core.cache.topics import CATALOGUE, READERS, SEARCH
from core.cache.writes import track, track_connection
from core.stored_settings import StoredSetting
from messenger import receivers as messenger
from messenger.clubs.models import Club
from messenger.notices import services as notices
from project.demo.services import welcome_member
from project.front_page.models import Section
from project.models import Demo
from shop.cart import receivers as cart
from shop.cart.signals import added_to_cart
from shop.catalogue.models import Author, Book, Credit, Edition, Publisher, Series, Tag, Tagging
from shop.catalogue.signals import (
    books_deleted,
    books_deleting,
    books_repriced,
    books_saved,
    ebook_file_changed,
    labels_merging,
    preorders_arrived,
    tags_changed,
)
from shop.chapters import receivers as chapters
from shop.chapters.models import Chapter, Manuscript
from shop.chapters.signals import chapters_written
from shop.checkout.signals import order_placed
from shop.desk.currency import require_exchange_rate
from shop.desk.roles import ASSISTANT
from shop.discounts.models import Discount
from shop.merges.signals import books_merging, books_regrouped, books_split
from shop.orders import preorders
from shop.orders import receivers as orders
from shop.orders.signals import order_changed, preorder_filled
from shop.payments.tasks import follow_up_soon
from shop.reader.anchors import follow_corrections, step_back_from
from shop.reader.signals import book_finished, chapter_opened
from shop.search import receivers as search
from shop.search.models import Revision
from shop.search.signals import found_nothing, searched
from shop.shipping.models import ShippingRate, ShippingZone
from shop.storefront.models import Page, PolicyPage, Storefront
from shop.storefront.queries import reset_request_cache
from shop.storefront.signals import currency_changing
from social.graph import receivers as graph
from social.graph.models import Block
from social.graph.signals import follow_began, follow_requested
from social.reviews.models import ReviewLike
from social.reviews.services import resend_earlier_likes
from social.reviews.signals import review_liked
from social.shelves import receivers as shelves
from social.shelves.models import Entry, Review, Shelf, ShelfItem
from social.shelves.services import shelve_finished

# The site
post_migrate.connect(ASSISTANT.set_up)
post_migrate.connect(MODERATOR.set_up)
request_started.connect(time_zone.follow)
task_prerun.connect(time_zone.follow)
request_started.connect(reset_request_cache)
request_finished.connect(reset_request_cache)

# The cache, and the tables whose writes expire each of its topics
request_started.connect(versions.start_request)
request_finished.connect(versions.end_request)
connection_created.connect(track_connection)
track(CATALOGUE, Book, ignoring=["stock", "popularity", "saved_at"])
track(CATALOGUE, Edition, ignoring=["imported_stock", "exported_stock"])
track(CATALOGUE, Author, Credit, Series, Publisher, Tag, Tagging, Manuscript, Chapter)
track(CATALOGUE, Storefront, PolicyPage, Page, Section, StoredSetting, Demo)
track(CATALOGUE, Discount, ShippingRate, ShippingZone)
track(SEARCH, Revision)
track(READERS, Entry, Review, ReviewLike, Club, Shelf, ShelfItem)
track(READERS, Member, ignoring=["last_login", "password", "session_epoch"])

# Signing up, in and out
user_signed_up.connect(welcome_member)
email_confirmed.connect(orders.claim_guest_orders)
member_confirmed.connect(graph.count_follows_of_confirmed)
member_confirmed.connect(resend_earlier_likes)
member_confirmed.connect(orders.confirm_own_orders)
user_logged_in.connect(logs.take_over_visitor_id)
user_logged_in.connect(counters.keep_guests_views)
user_logged_in.connect(cart.merge_guest_cart)
user_logged_out.connect(messenger.end_streams_on_logout)
user_logged_out.connect(logs.hand_back_visitor_id)
user_logged_out.connect(cart.save_cart_for_later)
sessions_ended.connect(messenger.check_streams_on_sessions_ended)
post_delete.connect(messenger.check_streams_on_token_revoked, ApiToken)

# A member is changed or deleted
post_save.connect(messenger.check_streams_on_member_saved, Member)
post_save.connect(messenger.replace_moderator_on_deactivation, Member)
post_save.connect(graph.recount_popularity, Member)
pre_delete.connect(messenger.erase_notices_about_member, Member)
post_delete.connect(messenger.check_streams_on_member_deleted, Member)
post_delete.connect(counters.forget_taste, Member)

# The catalogue
books_saved.connect(search.index_saved_books)
books_deleting.connect(chapters.discard_pictures)
books_deleted.connect(search.reindex_books)
books_repriced.connect(search.index_repriced_books)
books_merging.connect(shelves.join_entries)
books_merging.connect(ranking.join_views)
books_split.connect(shelves.part_entries)
books_split.connect(ranking.part_views)
books_regrouped.connect(search.reindex_books)
tags_changed.connect(search.index_changed_tags)
labels_merging.connect(messenger.on_authors_merging, Author)
labels_merging.connect(counters.carry_taste_over, Tag)
pre_delete.connect(step_back_from, Chapter)
chapters_written.connect(follow_corrections)
ebook_file_changed.connect(chapters.mark_chapters_in_file)
currency_changing.connect(require_exchange_rate)

# Searching, buying and reading
searched.connect(search.record_search)
found_nothing.connect(counters.count_missed_search)
added_to_cart.connect(logs.mark_added)
order_placed.connect(logs.mark_ordered)
order_changed.connect(notices.notify_of_order_event)
order_changed.connect(follow_up_soon)
preorders_arrived.connect(preorders.fill_preorders)
preorder_filled.connect(preorders.end_wait)
chapter_opened.connect(counters.count_reader)
book_finished.connect(shelve_finished)

# Between members
follow_began.connect(notices.notify_of_follow)
follow_requested.connect(notices.notify_of_follow_request)
review_liked.connect(notices.notify_of_like)
post_save.connect(messenger.on_block_changed, Block)
post_delete.connect(messenger.on_block_changed, Block)
report_decided.connect(messenger.on_report_decided)
report_upheld.connect(messenger.on_report_upheld)
