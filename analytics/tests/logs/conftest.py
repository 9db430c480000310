import pytest

from analytics.logs.files import log_folder
from analytics.sessionizer.formats.ncsa import parse_line


@pytest.fixture
def logged(collect_logs):
    """Call it for this site's lines so far, as the sessionizer reads them."""

    def read(folder=""):
        collect_logs()
        files = sorted((log_folder("") / folder).glob("*.log"))
        lines = [parse_line(line) for file in files for line in file.read_text().splitlines()]
        assert not any(line.rejection for line in lines)
        return lines

    return read
