from io import StringIO

import pytest
from django.core.management import call_command


@pytest.fixture
def command(db):
    def call(*arguments):
        call_command(*arguments, stdout=(out := StringIO()))
        return out.getvalue()

    return call


@pytest.fixture
def run(command, tmp_path):
    def import_text(text, *options):
        (tmp_path / "books.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return command("import_books", tmp_path / "books.csv", *options)

    return import_text
