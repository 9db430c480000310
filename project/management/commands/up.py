import logging
import os
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from django.conf import settings
from django.urls import reverse
from kombu.exceptions import OperationalError

from accounts import owner
from core.errors import Refusal
from project.backups.upgrades import upgrade_home
from project.demo.services import fill_empty_site
from project.launcher.processes import Address, Beat, Collector, ShortWorker, Web, Worker
from project.launcher.servers import Server, private_servers
from project.launcher.service import Service, stop
from project.launcher.supervisor import supervise, supervisor_lock
from project.management.runner import CommandWithMysqlOption
from project.server.static_files import collect_static
from project.tasks import repair_if_needed

logger = logging.getLogger(__name__)

ROLES = ("web", "worker", "beat")


def roles(text: str) -> set[str]:
    named = {name.strip() for name in text.split(",")}
    if not named.issubset(ROLES):
        raise ArgumentTypeError(f"choose from {', '.join(ROLES)}, separated by commas")
    return named


class Command(CommandWithMysqlOption):
    help = "Run the whole site: web server, workers, beat, log collector and private servers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="default: 8000")
        parser.add_argument(
            "--host", default="127.0.0.1", help="default: 127.0.0.1, this machine only"
        )
        super().add_arguments(parser)
        parser.add_argument("--demo", action="store_true", help="fill an empty site with a demo")
        parser.add_argument(
            "--only",
            type=roles,
            default=ROLES,
            metavar="ROLES",
            help="this machine's part of the site: any of web,worker,beat. Beat has the collector.",
        )

    def handle(self, *, host: str, port: int, demo: bool, **options: Any) -> None:
        only, home = options["only"], settings.HOME
        is_alone = home.has_private_redis or home.has_private_mysql or not home.needs_mysql_driver
        if is_alone and len(only) < len(ROLES):
            raise Refusal(
                "--only leaves work to other machines, which cannot reach this one's own servers. "
                "Set DATABASE_URL and REDIS_URL to a MySQL and a Redis that they all share."
            )
        with suppress(KeyboardInterrupt):
            self.serve(Address(host, port), demo, only)
        self.say("Stopped.")

    def serve(self, address: Address, demo: bool, only: Collection[str] = ROLES) -> None:
        home = settings.HOME
        web, collector = Web(home, address), Collector(home)
        workers, beat = [Worker(home), ShortWorker(home)], Beat(home)
        by_role: dict[str, Sequence[Service]] = {
            "web": [web],
            "worker": workers,
            "beat": [beat, collector],
        }
        children = [child for role in ROLES if role in only for child in by_role[role]]
        others = [web, *workers, beat]
        with ExitStack() as stack:
            stack.enter_context(supervisor_lock(home, address))
            for orphan in (*others, collector):  # Of a killed `up`. One may hold the port.
                orphan.kill()
            if web in children:
                address.require_free()
            self.say(f"Starting Bookhall in {home.path}")
            if os.geteuid() == 0:
                self.say("You are root. Run a live shop as an ordinary user.")
            servers = stack.enter_context(private_servers(home))
            upgrade_home(home)
            collect_static(home)
            if demo and fill_empty_site():
                self.say("Filled the site with a demo shop. `bookhall remove_demo` removes it.")
            owner_secret = owner.new_owner_link_secret() if web in children else None

            # For the forks, and for the web processes that uvicorn starts afresh.
            settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, *address.host_names()]
            os.environ["BOOKHALL_ALLOWED_HOSTS"] = ",".join(settings.ALLOWED_HOSTS)
            settings.LISTENING_URL = os.environ["BOOKHALL_LISTENING_URL"] = address.url
            os.environ["PYTHONUNBUFFERED"] = "1"  # Mail sent to the console shows at once.
            stack.callback(stop, [collector])  # Last, for the web processes' last lines.
            stack.callback(stop, others)
            for child in children:
                child.start()
            if web in children:
                self.announce(address, owner_secret, web)
            else:
                self.say(f"Bookhall is ready, as {', '.join(child.name for child in children)}.")
            self.request_repair()
            supervise(home, [*servers, *children], say=logger.warning, restarted=self.after_restart)

    def announce(self, address: Address, owner_secret: str | None, web: Web) -> None:
        url = settings.SITE_URL or address.url
        web.wait_until_ready()  # Before the link, which is clicked as soon as it shows.
        if owner_secret:
            link = url + reverse("accounts:claim", args=[owner_secret])
            self.say(f"This site has no owner yet. This link makes you the owner, once:\n  {link}")
        self.say(self.style.SUCCESS(f"Bookhall is ready at {url}/") + "  (Ctrl-C stops it)")

    def after_restart(self, service: Service) -> None:
        if isinstance(service, Server | Web):
            self.request_repair()

    def request_repair(self) -> None:
        """Redis may have missed writes while it, or the process making them, was down."""
        with suppress(OperationalError):  # Beat asks too.
            repair_if_needed.apply_async(retry=False)

    def say(self, line: str) -> None:
        with suppress(OSError):  # The terminal may be gone.
            self.stdout.write(line)
            self.stdout.flush()
