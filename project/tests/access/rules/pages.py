from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP

from accounts import owner
from accounts.models import Member
from core.redis.client import redis
from core.text import digest
from project.tests.access.audiences import (
    ANYONE,
    EACH_MEMBER,
    EACH_VISITOR,
    GUESTS,
    MEMBERS,
    NOBODY,
    OWNER,
    OWNER_AND_STAFF,
    STAFF,
    Audience,
)
from project.tests.access.visiting import File
from project.tests.browsing import PASSWORD
from shop.cart.cart import Cart
from shop.orders.models import Order
from social.imports.models import LibraryImport, LibraryRow
from social.tests.imports.helpers import goodreads

EXPORT = File("mine.csv", goodreads("Emma").encode())
NEWCOMER = {"username": "new", "email": "new@example.org", "password1": PASSWORD}
NEW_PASSWORD = {"password1": "another-long-phrase", "password2": "another-long-phrase"}
SAYING = {"text": "Hello", "key": "new"}
REPORT = {"reason": "spam", "note": ""}


def an_unclaimed_site(world):
    Member.objects.update(is_superuser=False)
    redis().set(owner.LINK.name(digest("right")), 1)


def no_open_orders(world):
    Order.objects.update(member=None)


def an_empty_cart(world):
    redis().unlink(Cart.of_member(world.members["owner"]).key)


def a_second_review(world):
    LibraryRow.objects.filter(pk=world.row).update(
        state="chosen", chosen=world.book, review="Again."
    )


def a_discarded_row(world):
    LibraryRow.objects.filter(pk=world.row).update(state="discarded")


def with_two_factor(world):
    for member in world.members.values():
        TOTP.activate(member, "A" * 32)
        RecoveryCodes.activate(member)


def a_running_import(world):
    LibraryImport.objects.update(status="working")


SITE = [
    ANYONE("GET /"),
    ANYONE("GET /healthz"),
    ANYONE("GET /robots.txt"),
    ANYONE("GET /sitemap.xml"),
    ANYONE("GET /sitemap-books.xml"),
    ANYONE("GET /policies/terms/"),
    ANYONE("GET /pages/about/"),
    ANYONE("GET /lists/"),
    ANYONE("GET {cover}"),
]
SIGNING_IN = [
    ANYONE("GET POST /claim/right/", NEWCOMER, given=an_unclaimed_site),
    NOBODY("GET POST /claim/wrong/", NEWCOMER, given=an_unclaimed_site),
    GUESTS("GET POST /accounts/signup/", NEWCOMER),
    GUESTS("GET POST /accounts/login/", {"login": "ann", "password": PASSWORD}),
    GUESTS("GET /accounts/inactive/"),
    GUESTS("GET /accounts/confirm-email/"),
    ANYONE("GET POST /accounts/confirm-email/{confirmation}/?next=/"),
    ANYONE("GET POST /accounts/password/reset/", {"email": "fay@example.org"}),
    ANYONE("GET /accounts/password/reset/done/"),
    GUESTS("GET POST /accounts/password/reset/key/{reset}/", answers=302),
    GUESTS("GET /accounts/password/reset/key/done/"),
    # Signing in by code is off: a guest is sent to the usual form, and a member home.
    Audience("", "outsider owner clerk staff")("GET POST /accounts/login/code/confirm/"),
    EACH_VISITOR("GET POST /accounts/logout/"),
    EACH_MEMBER("GET POST /accounts/reauthenticate/", {"password": PASSWORD}),
    NOBODY("GET POST /accounts/reauthenticate/code/"),
    NOBODY("GET POST /accounts/reauthenticate/code/confirm/"),
    MEMBERS("GET /accounts/2fa/"),
    Audience("", "outsider owner clerk staff")("GET POST /accounts/2fa/authenticate/"),
    MEMBERS("GET POST /accounts/2fa/reauthenticate/", answers=200, given=with_two_factor),
    MEMBERS("GET POST /accounts/2fa/totp/activate/", answers=200),
    MEMBERS("GET POST /accounts/2fa/totp/deactivate/", given=with_two_factor),
    MEMBERS("GET /accounts/2fa/recovery-codes/", given=with_two_factor),
    MEMBERS("GET /accounts/2fa/recovery-codes/download/", given=with_two_factor),
    MEMBERS("GET POST /accounts/2fa/recovery-codes/generate/", given=with_two_factor),
    EACH_MEMBER("GET POST /accounts/email/", {"action_add": "", "email": "other@example.org"}),
    EACH_MEMBER("GET POST /accounts/password/change/", {"oldpassword": PASSWORD, **NEW_PASSWORD}),
    EACH_MEMBER("GET POST /accounts/password/set/", NEW_PASSWORD, answers=302),
]
ACCOUNT = [
    EACH_MEMBER("GET POST /account/", {"name": "Anne"}),
    EACH_MEMBER("GET /account/devices/"),
    EACH_MEMBER("POST /account/devices/revoke/"),
    EACH_MEMBER("POST /account/devices/{device}/revoke/"),
    MEMBERS("GET POST /account/tokens/", {"name": "New", "shop": "read"}),
    EACH_MEMBER("POST /account/tokens/revoke/"),
    MEMBERS("GET /account/api-usage/"),
    MEMBERS("GET POST /account/export/", answers=200),
    EACH_MEMBER("GET POST /account/delete/", {"password": PASSWORD}, given=no_open_orders),
    EACH_MEMBER("POST /account/tokens/{token}/revoke/"),
    EACH_MEMBER("GET POST /account/messages/", {"accepts": "nobody"}),
    EACH_MEMBER("GET /account/searches/"),
    EACH_MEMBER("POST /account/searches/clear/"),
]
CATALOGUE = [
    ANYONE("GET /books/"),
    ANYONE("GET /books/a/"),
    NOBODY("GET /books/unlisted/"),
    ANYONE("GET /suggestions/?q=zebra"),
    ANYONE("POST /suggestions/opened/", answers=204),
    ANYONE("GET /ranking/"),
    ANYONE("GET /tags/"),
    ANYONE("GET /tags/sea/"),
    ANYONE("GET /authors/{author}/", answers=302),
    ANYONE("GET /authors/{author}/a-writer/"),
    ANYONE("GET /series/{series}/", answers=302),
    ANYONE("GET /series/{series}/tides/"),
    ANYONE("GET /publishers/{publisher}/", answers=302),
    ANYONE("GET /publishers/{publisher}/harbour/"),
]
BUYING = [
    MEMBERS("POST /books/b-gone/alert/"),
    ANYONE("GET /cart/"),
    ANYONE("POST /cart/add/a/", {"quantity": "1"}),
    EACH_VISITOR("POST /cart/set/a/", {"quantity": "1"}),
    EACH_MEMBER("POST /cart/save/a/"),
    EACH_MEMBER("POST /cart/restore/"),
    EACH_MEMBER("POST /cart/restore/b/"),
    EACH_MEMBER("POST /cart/unsave/b/"),
    EACH_VISITOR("GET POST /checkout/", {"phone": "1"}),
    EACH_VISITOR("GET POST /checkout/review/"),
    EACH_VISITOR("POST /cart/update/", {"copies-{edition}": "3"}),
    ANYONE("GET /orders/find/"),
    ANYONE("POST /orders/find/", {"email": "buyer@example.org"}, answers=302),
    MEMBERS("GET /orders/"),
    OWNER("GET /orders/{order}/"),
    OWNER("GET /orders/{order}/?key=wrong"),
    OWNER("POST /orders/{order}/cancel/"),
    OWNER_AND_STAFF("GET /{invoice}"),
    OWNER("POST /orders/{order}/again/", given=an_empty_cart),
    OWNER("GET /orders/{order}/pay/", answers=302),
    EACH_VISITOR("GET /orders/{order}/return/{return_token}/", answers=302),
    NOBODY("GET /orders/{order}/return/wrong/"),
    NOBODY("POST /stripe/webhook/"),
]
READING = [
    ANYONE("GET /books/a/read/", answers=302),
    ANYONE("GET /books/a/read/contents/"),
    ANYONE("GET /books/a/read/1/"),
    OWNER_AND_STAFF("GET /books/a/read/2/"),
    OWNER_AND_STAFF("GET /books/a/read/2/images/p.png"),
    OWNER_AND_STAFF("POST /books/a/read/2/place/", {"paragraph": "1", "ended": "on", "text": ""}),
    EACH_MEMBER("POST /books/a/read/forget/"),
    ANYONE("POST /reader/look/", {"theme": "dark"}, answers=302),
    MEMBERS("GET /library/"),
    OWNER("GET /library/a/download/"),
    ANYONE("GET /books/a/read/search/?q=zebr"),
    MEMBERS("GET POST /library/e-reader/"),
    NOBODY("GET /opds/"),
    NOBODY("GET /opds/a/"),
    MEMBERS("GET /highlights/"),
    MEMBERS("GET /books/a/highlights/"),
    OWNER(
        "POST /books/a/highlights/", {"id": "{highlight}", "note": "New", "was": "zebrahighlight"}
    ),
    MEMBERS("GET /books/a/highlights.md"),
    MEMBERS("GET POST /books/a/read/1/highlights/", {"text": "paragraph", "paragraph": "1"}),
    OWNER("POST /passages/", {"id": "{highlight}"}),
    ANYONE("GET /passages/{passage}/"),
    EACH_MEMBER("POST /passages/{passage}/withdraw/"),
    ANYONE("GET /books/a/comments/"),
    EACH_VISITOR("POST /books/a/comments/?chapter=1", SAYING),
    MEMBERS("GET POST /books/a/read/1/comments/", SAYING),
    MEMBERS("POST /books/a/comments/furthest/", {"chapter": "1"}),
    OWNER("POST /comments/{comment}/delete/"),
    OWNER("GET POST /comments/{other_comment}/report/", REPORT),
    EACH_MEMBER(
        "GET POST /clubs/{club}/reading/", {"book": "a", "chapter": "1", "due_on": "2030-01-01"}
    ),
    ANYONE("GET /books/a/feed/"),
    ANYONE("GET /feeds/authors/{author}/"),
    MEMBERS("GET /account/subscriptions/"),
    EACH_MEMBER("POST /account/subscriptions/books/a/", {"leave": ""}),
    EACH_MEMBER("POST /account/subscriptions/authors/{author}/", {"leave": ""}),
    ANYONE("GET POST {stop_mail}"),
    NOBODY("GET POST /account/subscriptions/stop/wrong/"),
]
PEOPLE = [
    ANYONE("GET /people/"),
    ANYONE("GET /people/ann/"),
    MEMBERS("GET /follow-requests/"),
    MEMBERS("POST /people/fay/follow/"),
    MEMBERS("POST /people/fay/block/"),
    MEMBERS("POST /people/fay/dismiss/"),
    MEMBERS("GET POST /people/fay/report/", REPORT),
    EACH_MEMBER("POST /people/cleo/unfollow/"),
    EACH_MEMBER("POST /people/cleo/remove/"),
    EACH_MEMBER("POST /people/eve/unblock/"),
    EACH_MEMBER("POST /people/dan/approve/"),
    EACH_MEMBER("POST /people/dan/decline/"),
]
SHELVES = [
    ANYONE("GET /people/ann/shelves/"),
    OWNER("GET /people/ann/shelves/?shelf={shelf}"),
    MEMBERS("GET /shelves/", answers=302),
    MEMBERS("GET /shelves/export.csv"),
    MEMBERS("POST /shelves/new/", {"name": "New"}),
    OWNER("POST /shelves/{shelf}/", {"name": "New"}),
    OWNER("GET /lists/{shelf}/"),
    OWNER("GET POST /lists/{shelf}/arrange/", {"description": "New"}),
    EACH_MEMBER("POST /shelves/{shelf}/", {"delete": ""}),
    OWNER("POST /shelves/{shelf}/audience/", {"audience": "followers", "every_book": "on"}),
    EACH_MEMBER("GET POST /books/a/shelve/", {"text": "Rewritten."}),
    EACH_MEMBER("POST /books/a/mark/", {"status": "reading"}),
    ANYONE("GET /books/a/reviews/"),
    ANYONE("GET /books/c/reviews/"),
    ANYONE("GET /reviews/{public_review}/"),
    OWNER("GET /reviews/{review}/"),
    MEMBERS("POST /reviews/{unliked_review}/like/"),
    NOBODY("POST /reviews/{review}/like/"),
    MEMBERS("GET POST /reviews/{public_review}/report/", REPORT),
    NOBODY("GET POST /reviews/{review}/report/", REPORT),
    MEMBERS("GET /feed/"),
    MEMBERS("GET /for-you/"),
    MEMBERS("POST /for-you/b/dismiss/"),
    EACH_MEMBER("GET POST /shelves/import/", {"file": EXPORT}),
    EACH_MEMBER("GET /shelves/import/progress/", given=a_running_import),
    EACH_MEMBER("POST /shelves/import/stop/", given=a_running_import),
    EACH_MEMBER("POST /shelves/import/again/"),
    EACH_MEMBER("POST /shelves/import/discard/"),
    MEMBERS("GET /shelves/import/rows/"),
    OWNER("GET /shelves/import/rows/{row}/"),
    EACH_MEMBER("POST /shelves/import/rows/{row}/review/", given=a_second_review),
    EACH_MEMBER("POST /shelves/import/rows/{row}/choose/", {"sku": "b"}),
    EACH_MEMBER("POST /shelves/import/rows/{row}/none/"),
    EACH_MEMBER("POST /shelves/import/rows/{row}/discard/"),
    EACH_MEMBER("POST /shelves/import/rows/{row}/restore/", given=a_discarded_row),
]
MESSAGES = [
    MEMBERS("GET /messages/"),
    MEMBERS("GET /messages/badge/"),
    MEMBERS("GET /messages/notices/"),
    MEMBERS("GET /messages/search/?q=zebr"),
    MEMBERS("GET POST /messages/new/", {"named": "fay gus", **SAYING}),
    MEMBERS("GET POST /messages/share/a/", {"username": "fay", "conversation": ""}),
    OWNER("POST /messages/share/a/", {"conversation": "{direct}"}),
    MEMBERS("POST /messages/new/send/", {"named": "fay gus", **SAYING}),
    MEMBERS("POST /messages/share/a/send/", {"username": "fay", "conversation": ""}),
    OWNER_AND_STAFF("POST /messages/order/{order}/send/", SAYING),
    STAFF("POST /messages/order/{order}/dismiss/", {"upto": "9"}),
    OWNER("GET POST /messages/{group}/group/report/", REPORT),
    MEMBERS("GET POST /messages/to/fay/", SAYING),
    MEMBERS("POST /messages/to/cleo/send/", SAYING),
    MEMBERS("GET /messages/to/cleo/updates/"),
    OWNER("GET POST /messages/{direct}/", SAYING),
    OWNER("GET POST /messages/{club}/", SAYING),
    OWNER_AND_STAFF("GET /messages/{order_talk}/"),
    OWNER("POST /messages/{direct}/send/", SAYING),
    OWNER("GET /messages/{direct}/updates/"),
    OWNER("POST /messages/{direct}/read/", {"upto": "3"}),
    OWNER("POST /messages/{direct}/mute/", {"muted": "yes"}),
    OWNER("POST /messages/{direct}/1/delete/"),
    NOBODY("POST /messages/{direct}/2/delete/"),
    OWNER("GET POST /messages/{direct}/2/report/", REPORT),
    OWNER("GET POST /messages/{club}/1/report/", REPORT),
    OWNER("GET POST /messages/{group}/group/", {"action": "rename", "title": "New"}),
    OWNER_AND_STAFF("GET /messages/order/{ready}/"),
    OWNER_AND_STAFF("POST /messages/order/{order}/", SAYING),
    ANYONE("GET POST {unsubscribe}"),
    NOBODY("GET POST /messages/unsubscribe/wrong/"),
]
CLUBS = [
    ANYONE("GET /clubs/"),
    ANYONE("GET /clubs/{club}/"),
    MEMBERS("GET POST /clubs/new/", {"name": "New"}),
    MEMBERS("POST /clubs/{open_club}/join/"),
    MEMBERS("GET POST /clubs/{open_club}/report/", REPORT),
    EACH_MEMBER("POST /clubs/{club}/leave/"),
    EACH_MEMBER("POST /clubs/{inviting_club}/withdraw/"),
    OWNER("GET POST /clubs/{club}/edit/", {"name": "New"}),
    OWNER("GET POST /clubs/{club}/book/", {"book": "a"}),
    OWNER("GET /clubs/{club}/people/banned/"),
    OWNER("POST /clubs/{club}/moderate/", {"do": "accept", "member": "dan"}),
    OWNER("POST /clubs/{club}/close/"),
]
PAGES = SITE + SIGNING_IN + ACCOUNT + CATALOGUE + BUYING + READING + PEOPLE + SHELVES
PAGES += MESSAGES + CLUBS
