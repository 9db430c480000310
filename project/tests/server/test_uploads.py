from django.db import connection

from accounts import tokens
from project.server.uploads import max_upload_bytes


def test_a_member_may_send_a_large_body_to_the_library_page_alone(client, ann, settings):
    client.force_login(ann)
    cookies = f"sessionid={client.session.session_key}"
    assert max_upload_bytes(cookies, "/shelves/import/") > settings.MAX_LIBRARY_BYTES
    assert max_upload_bytes(cookies, "/cart/") == settings.MAX_REQUEST_BYTES
    assert max_upload_bytes("", "/shelves/import/") == settings.MAX_REQUEST_BYTES


def test_a_token_may_send_a_large_body_to_the_library_route_alone(ann, settings):
    bearer, route = f"Bearer {tokens.issue_token(ann)}", "/api/v1/library-import"
    assert max_upload_bytes("", route, bearer) > settings.MAX_LIBRARY_BYTES
    assert max_upload_bytes("", "/api/v1/messages", bearer) == settings.MAX_REQUEST_BYTES
    assert max_upload_bytes("", route, "Bearer wrong") == settings.MAX_REQUEST_BYTES


def test_asking_leaves_no_connection_open(staff_client, settings):
    cookies = f"sessionid={staff_client.session.session_key}"
    assert max_upload_bytes(cookies) == settings.MAX_STAFF_UPLOAD_BYTES
    assert connection.connection is None
