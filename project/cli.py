"""The `bookhall` command."""

import signal
import sys
from importlib import import_module
from io import TextIOWrapper
from types import FrameType
from typing import NoReturn

from core.errors import Refusal
from core.files import is_disk_full

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
WITHOUT_A_SITE = {
    "sessionize": "analytics.sessionizer.cli",
    "crawl": "analytics.sessionizer.crawling.cli",
    "compare_methods": "analytics.sessionizer.compare",
}
USAGE = """usage: bookhall COMMAND [options]

  up                run the site
  import_books      add or update books from a CSV file or workbook
  import_covers     attach a folder of covers, named by SKU or ISBN
  import_epub       bring in a book's chapters, to be read online
  import_likes      bring in who likes which book, from a CSV file
  import_follows    bring in who follows whom, from a CSV file
  export_books      write the catalogue to a CSV file or workbook
  export_sales      write sales and refunds to a CSV file or workbook
  recommend         write every member's suggested books or people to a CSV file
  remove_demo       remove the demo shop
  token             print a new API token for a member
  reset_two_factor  let in a member who has lost their phone and recovery codes
  backup            write the whole site to one archive, while it runs
  restore           fill an empty home from such an archive
  release           let a restored site send mail and refunds
  doctor            check the set-up, and say how to mend it
  repair            rebuild the Redis keys that differ from SQL
  import_logs       bring in another site's access logs, for the reports
  ship_logs         send a server's access log to the site's collector
  collect_logs      move access lines from Redis to daily files, as up does
  build_visits      bring the analytics reports up to date now
  sessionize        turn web server logs into visits and paths
  crawl             find a site's links and word counts, for sessionize
  site_topology     write this site's own, from its catalogue
  compare_methods   score the ways of finding visits against each other

`bookhall COMMAND --help` explains one, and `bookhall help` lists Django's commands too."""


def main() -> int:
    arguments = sys.argv[1:]
    if isinstance(sys.stdout, TextIOWrapper):
        # A title may not fit the locale. Mail that a worker prints must show at once.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    _interrupt_on_stop_signals()
    try:
        return _dispatch(arguments)
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        return 1
    except OSError as error:
        if not is_disk_full(error):
            raise
        print(f"{error.strerror}: {error.filename or 'make room, and try again'}.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _dispatch(arguments: list[str]) -> int:
    # Imports wait until here, so that the sessionizer alone never loads Django or makes a home.
    if arguments[:1] in (["--version"], ["version"]):
        from importlib import metadata

        print(metadata.version("bookhall"))
    elif arguments in ([], ["-h"], ["--help"]):
        print(USAGE)
    elif arguments[0] in WITHOUT_A_SITE and "--celery" not in arguments:
        from project.home import Home

        Home.find()  # For the report's time zone, which may be in a .env file.
        return int(import_module(WITHOUT_A_SITE[arguments[0]]).main(arguments[1:]))
    else:
        from project.management.runner import run_command

        run_command(arguments)
    return 0


def _interrupt_on_stop_signals() -> None:
    """Each way of stopping unwinds like Ctrl-C, so that what a command started is stopped."""

    def interrupt(number: int, frame: FrameType | None) -> NoReturn:
        for other in STOP_SIGNALS:
            signal.signal(other, lambda *_: None)  # A second Ctrl-C must not cut clean-up short.
        raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not under_nohup:
            signal.signal(number, interrupt)
