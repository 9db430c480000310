"""How often a search finds the book that was meant, beside Meilisearch and tantivy.

A language model wrote the searches, for books of goodbooks-10k. Every other one is held out.
"""

import json
import pickle
import random
import re
import shutil
import subprocess
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import httpx
import psutil

from benchmarks import sites
from benchmarks.harness import (
    PEERS,
    PUBLIC_DATA,
    ROOT,
    benchmark,
    has_data,
    install_peers,
    measure,
    row,
    rows_of,
    seconds,
    seeded,
    spread_of,
    table,
    target,
)
from benchmarks.made_up_shop import write_catalogue
from benchmarks.search import search_question
from core.batches import batched
from shop.catalogue.models import Book
from shop.search import journal
from shop.search.current import current_index
from shop.search.index import Index
from shop.search.queries import Sort, find_books

SEARCHES = Path(__file__).with_name("model_written_searches.csv")
FIRST, LEAST_SHARE = 3, 0.96


class Answers(NamedTuple):
    skus: list[list[str]]
    times: list[float]
    building: float
    megabytes: float


@benchmark(large=0, no_peers=True)
@sites.throwaway_site()
def quality(
    data: Path = PUBLIC_DATA / "books" / "catalogue.csv",
    large: int = 100_000,
    no_peers: bool = False,
    show_misses: bool = False,
    peers: Path = PEERS,
) -> None:
    """Meilisearch takes part if it is on the PATH. --show-misses lists those of the tuning half.

    The engines are then timed on --large made-up books with blurbs.
    """
    if not has_data(data):
        return
    engines: dict[str, Callable[[Path, list[str]], Answers]] = {"Bookhall": ask_bookhall}
    if not no_peers:
        engines["tantivy"] = partial(ask_tantivy, install_peers(peers))
        if shutil.which("meilisearch"):
            engines["Meilisearch"] = ask_meilisearch
        else:
            print("Meilisearch is not on the PATH. conda-forge has it.")
    searches, books = list(rows_of(SEARCHES)), list(rows_of(data))
    texts = [search["search"] for search in searches]
    meant = [set(_skus_meant(search, books)) for search in searches]
    answers = {name: ask(data, texts) for name, ask in engines.items()}
    right = {
        name: [
            bool(skus & set(got)) if skus else not got
            for skus, got in zip(meant, found.skus, strict=True)
        ]
        for name, found in answers.items()
    }
    print_quality(searches, right)
    if show_misses:
        titles = {book["sku"]: book["title"][:40] for book in books}
        for at in (at for at in range(0, len(texts), 2) if not right["Bookhall"][at]):
            print(texts[at], [titles[sku] for sku in answers["Bookhall"].skus[at]])
    print_costs(len(books), answers)
    if large:
        file, chance = (
            write_catalogue("books.csv", large, has_blurbs=True),
            random.Random(seeded(0)),
        )
        names = [(book["title"], book["authors"], book["title"]) for book in rows_of(file)]
        texts = [search_question(chance, names)["q"] for _ in range(500)]
        Book.objects.update(is_listed=False)
        journal.invalidate_indexes()
        print_costs(large, {name: ask(file, texts) for name, ask in engines.items()})


def _skus_meant(search: dict[str, str], books: list[dict[str, str]]) -> Iterator[str]:
    """Those with the title, whatever their subtitle or series. Nonsense means none."""
    if search["title"]:
        has_title = re.compile(re.escape(search["title"]) + r"\s*($|[(:])").match
        of_author = (book for book in books if search["author"] in book["authors"])
        yield from (book["sku"] for book in of_author if has_title(book["title"]))


def print_quality(searches: list[dict[str, str]], right: dict[str, list[bool]]) -> None:
    real = [at for at, search in enumerate(searches) if search["title"]]
    groups = {"Tuning half": [at for at in real if at % 2 == 0]}
    groups["Held-out half"] = held_out = [at for at in real if at % 2]
    for at, search in enumerate(searches):
        groups.setdefault(f"Both halves: {search['kind']}", []).append(at)
    table(f"Right in the first {FIRST}", "Searches", *right)
    for name, group in groups.items():
        row(name, len(group), *(str(sum(each[at] for at in group)) for each in right.values()))
    misses = {name: sum(not each[at] for at in held_out) for name, each in right.items()}
    share = 1 - misses["Bookhall"] / len(held_out)
    print(f"\nHeld out: {share:.1%};", target(share >= LEAST_SHARE, f"≥ {LEAST_SHARE:.0%}"))
    if "Meilisearch" in misses:
        print(target(2 * misses["Bookhall"] <= misses["Meilisearch"], "Half Meilisearch's misses"))


def print_costs(size: int, answers: dict[str, Answers]) -> None:
    table(f"{size:,} books", "Median, ms", "p95, ms", "Build, s", "MB")
    for name, found in answers.items():
        row(name, *spread_of(found.times)[:2], found.building, found.megabytes)


def _timed(
    ask: Callable[[str], list[str]], texts: list[str]
) -> tuple[list[list[str]], list[float]]:
    skus: list[list[str]] = []
    return skus, [1000 * seconds(lambda text=text: skus.append(ask(text))) for text in texts]  # type: ignore[misc]


def ask_bookhall(catalogue: Path, texts: list[str]) -> Answers:
    """Its memory is that which the index holds."""
    sites.command("import_books", catalogue)
    building, sku = seconds(current_index), dict(Book.objects.values_list("pk", "sku"))
    tracemalloc.start()
    index: Index = pickle.loads(pickle.dumps(current_index()))
    held = tracemalloc.get_traced_memory()[0] / 1e6
    tracemalloc.stop()
    del index

    def ask(text: str) -> list[str]:
        return [sku[pk] for pk in find_books(text).ids(Sort.RELEVANCE, slice(FIRST))]

    return Answers(*_timed(ask, texts), building, held)


def ask_tantivy(python: str, catalogue: Path, texts: list[str]) -> Answers:
    """Its memory is its process's peak."""
    shutil.rmtree("tantivy", ignore_errors=True)
    Path("texts.json").write_text(json.dumps(texts))
    cost = measure("env", f"PYTHONPATH={ROOT}", python, "-m", "benchmarks.tantivy_peer", catalogue)
    return Answers(**json.loads(Path("answers.json").read_text()), megabytes=cost.megabytes)


def ask_meilisearch(catalogue: Path, texts: list[str]) -> Answers:
    """With its default ranking. Its memory is its process's at the end."""
    address, fields = (
        f"{sites.LOOPBACK}:{sites.free_port()}",
        ["title", "authors", "tags", "description"],
    )
    command = ["meilisearch", "--no-analytics", "--http-addr", address]
    with (
        subprocess.Popen(command, cwd=mkdtemp(dir="."), stderr=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://{address}", timeout=600, trust_env=False) as client,
    ):

        def wait() -> None:
            for _attempt in range(6000):
                with suppress(httpx.ConnectError):
                    if not client.get("/tasks?statuses=enqueued,processing").json()["results"]:
                        return
                time.sleep(0.1)
            raise TimeoutError("Meilisearch did not get ready.")

        def ask(text: str) -> list[str]:
            # A POST would take two packets, and wait 40 ms for the first to be acknowledged.
            found = client.get("/indexes/books/search", params={"q": text, "limit": FIRST})
            return [hit["sku"] for hit in found.raise_for_status().json()["hits"]]

        try:
            wait()
            client.patch("/indexes/books/settings", json={"searchableAttributes": fields})
            books = [{n: book.get(n, "") for n in ("sku", *fields)} for book in rows_of(catalogue)]
            for batch in batched(books, 25_000):
                client.post(
                    "/indexes/books/documents?primaryKey=sku", json=batch
                ).raise_for_status()
            building, found = seconds(wait), _timed(ask, texts)
            return Answers(*found, building, psutil.Process(server.pid).memory_info().rss / 1e6)
        finally:
            server.kill()
