import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from accounts import tokens
from social.imports.models import LibraryImport
from social.tests.imports.helpers import goodreads


@pytest.fixture
def send(ann, client):
    def post(text, **fields):
        form = {"file": SimpleUploadedFile("export.csv", text.encode()), **fields}
        token = {"Authorization": f"Bearer {tokens.issue_token(ann)}"}
        return client.post("/api/v1/library-import", form, headers=token)

    return post


def test_a_library_is_sent_and_followed_to_its_end(api, ann, bob, send, make_book):
    make_book("kim", title="Kim")
    assert send(goodreads("Kim", "Unheard Of"), audience="only-me").status_code == 202
    assert send(goodreads("Kim")).status_code == 409
    LibraryImport.run(ann.library_imports.get().pk)
    job = api(ann)("GET", "/library-import").json()
    assert (job["stage"], job["total"], job["shelved"], job["left"]) == ("done", 2, 1, 1)
    assert ann.entries.get().audience == "only-me"
    assert api(bob)("GET", "/library-import").status_code == 404


def test_an_import_is_stopped_and_a_repeat_is_no_error(api, ann, send):
    send(goodreads("Kim"))
    assert api(ann)("POST", "/library-import/stop").json()["stage"] == "cancelled"
    assert api(ann)("POST", "/library-import/stop").status_code == 200


def test_a_file_that_is_no_export_is_refused(ann, send):
    assert send("a,b\n1,2\n").status_code == 422
    assert not ann.library_imports.exists()
