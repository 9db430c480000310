"""Exports, with the columns that the two sites write."""

import csv
from io import StringIO

GOODREADS = (
    "Book Id,Title,Author,Author l-f,Additional Authors,ISBN,ISBN13,My Rating,Average Rating,"
    "Publisher,Binding,Number of Pages,Year Published,Original Publication Year,Date Read,"
    "Date Added,Bookshelves,Bookshelves with positions,Exclusive Shelf,My Review,Spoiler,"
    "Private Notes,Read Count,Owned Copies"
)
STORYGRAPH = (
    "Title,Authors,Contributors,ISBN/UID,Format,Read Status,Date Added,Last Date Read,Dates Read,"
    "Read Count,Moods,Pace,Character- or Plot-Driven?,Strong Character Development?,"
    "Loveable Characters?,Diverse Characters?,Flawed Characters?,Star Rating,Review,"
    "Content Warnings,Content Warning Description,Tags,Owned?"
)


def goodreads(*rows, **format):
    """Each row is a title, or cells by heading."""
    usual = {"Author": "A. Writer", "ISBN": '=""', "ISBN13": '=""', "My Rating": 0}
    usual |= {"Date Added": "2020/01/15", "Exclusive Shelf": "read", "Read Count": 1}
    return _written(GOODREADS, usual, rows, format)


def storygraph(*rows, **format):
    usual = {"Authors": "A. Writer", "Read Status": "read", "Date Added": "2020/01/15"}
    return _written(STORYGRAPH, usual, rows, format)


def _written(header, usual, rows, format):
    writer = csv.DictWriter(text := StringIO(), header.split(","), **format)
    writer.writeheader()
    writer.writerows(usual | ({"Title": row} if isinstance(row, str) else row) for row in rows)
    return text.getvalue()
