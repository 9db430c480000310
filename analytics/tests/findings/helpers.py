"""Seeded trails with no pattern but popularity, for tests to plant theirs in."""

from random import Random

BOOKS = [f"/books/b{number}/" for number in range(30)]
DEMAND = [1 / (2 + place) for place in range(len(BOOKS))]


def shoppers(count, seed=0, backs=None):
    """Each picks books from the list, and goes Back from a quarter, or from `backs[book]`."""
    chance, trails = Random(seed), []
    for _ in range(count):
        trail = ["/", "/books/"]
        while True:
            trail.append(book := chance.choices(BOOKS, DEMAND)[0])
            if chance.random() >= (backs or {}).get(book, 0.25):
                break
            trail.append("</books/")
        if chance.random() < 0.3:
            trail += ["/", "/books/", *chance.choices(BOOKS, DEMAND)]
        elif chance.random() < 0.3:
            trail += [f"{book}read/{chapter}/" for chapter in (1, 2, 3)]
        trails.append(" ".join(trail))
    return trails


def wanderers(count, seed=0):
    """Each opens four pages, whatever the last one was."""
    chance = Random(seed)
    return [" ".join(chance.sample(BOOKS, 4)) for _ in range(count)]
