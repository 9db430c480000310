import pytest

from core.errors import Invalid
from core.tables.reader import Table

COLUMNS = {"title": ["title", "name"], "author": ["author"], "price": ["price"]}
CLEAN = "title,author,price\nGermínal,Émile Zola,5\nKim,Kipling,6\n"
EXPECTED = [
    {"title": "Germínal", "author": "Émile Zola", "price": "5"},
    {"title": "Kim", "author": "Kipling", "price": "6"},
]


@pytest.fixture
def read(tmp_path):
    def read_bytes(data, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return list(Table(path, COLUMNS, **options))

    return read_bytes


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n", "\n,,\n", ",,\n")),
        "Stock list, spring\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("title,author,price", " Name ,AUTHOR,Price (USD)"),
        CLEAN.replace("Kim", "title,author,price\nKim"),
        CLEAN + "\x1a",
        CLEAN.replace("Kim", "Kim\x00\x00"),
        CLEAN.replace("Zola", "Zola\x00"),
        CLEAN.replace("Zola", "Zola\x00\x00").encode("cp1252"),
        f"목록\n{CLEAN}".encode("utf-16"),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, data):
    assert [row.cells for row in read(data)] == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "rows"),
    [
        ("cp949", [("진달래꽃", "김소월"), ("무정", "이광수"), ("운수 좋은 날", "현진건")]),
        ("gb18030", [("红楼梦", "曹雪芹"), ("三国演义", "罗贯中"), ("西游记", "吴承恩")]),
        ("cp932", [("吾輩は猫である", "夏目漱石"), ("羅生門", "芥川龍之介")]),
        ("cp950", [("紅樓夢", "曹雪芹"), ("三國演義", "羅貫中"), ("西遊記", "吳承恩")]),
        ("cp1251", [("Война и мир", "Лев Толстой"), ("Мёртвые души", "Николай Гоголь")]),
    ],
)
def test_other_scripts_are_recognised(read, encoding, rows):
    text = "title,author\n" + "".join(f"{title},{author}\n" for title, author in rows)
    assert [tuple(row.cells.values()) for row in read(text.encode(encoding))] == rows


@pytest.mark.parametrize(
    ("title", "encoding", "guess"),
    [
        ("Les Misérables", "cp1252", "cp1252"),
        ("운수 좋은 날", "cp949", "cp949"),
        ("운수 좋은 날", "utf-8", None),
        ("운수 좋은 날", "utf-16", None),
        ("Kim", "ascii", None),
    ],
)
def test_only_a_code_page_is_a_guess_however_late_it_shows(tmp_path, title, encoding, guess):
    text = "title\n" + f"{'Plain ' * 100}\n" * 2000 + title
    (path := tmp_path / "table.csv").write_text(text, encoding=encoding)
    table = Table(path, COLUMNS)
    assert (table.guessed_encoding, list(table)[-1].cells) == (guess, {"title": title})


@pytest.mark.parametrize("title", ["Se questo è un uomo", "Molière", "Muñoz"])
@pytest.mark.parametrize("count", [5, 100])
def test_one_western_accent_is_no_other_code_page_however_often_it_comes(read, title, count):
    rows = read(("title,price\n" + f"{title},1\n" * count).encode("cp1252"))
    assert {row.cells["title"] for row in rows} == {title}


def test_a_damaged_line_costs_only_its_row_in_a_named_encoding(read):
    good = "title,author\n" + "".join(f"진달래꽃 {number},김소월\n" for number in range(60))
    rows = read(good.encode("cp949") + b"x\xff\xff,y\n", encoding="cp949")
    assert rows[0].cells["author"] == "김소월"
    assert [row.line for row in rows if row.problem] == [62]


def test_a_named_encoding_is_obeyed(read):
    rows = read("title\nŁódź\n".encode("cp1250"), encoding="cp1250")
    assert rows[0].cells == {"title": "Łódź"}


def test_a_few_bad_bytes_cost_only_their_row(read):
    rows = read(CLEAN.encode() + b"Bro\xffken,X,1\n" + "Åland,Y,2\n".encode())
    assert [(row.line, bool(row.problem)) for row in rows] == [
        (2, False),
        (3, False),
        (4, True),
        (5, False),
    ]


def test_an_unclosed_quote_swallows_no_other_row(read):
    with pytest.raises(Invalid, match=r"line 2 of .* has an unclosed quotation mark"):
        read('title,author,price\n"Open,X,1\nKim,Kipling,6\n"A, B",Y,2\n')


def test_a_title_may_start_with_a_quotation(read):
    (row,) = read('title,author,price\n"Open" Doors,X,1\n')
    assert row.cells["title"] == '"Open" Doors'


def test_a_misplaced_quote_costs_only_its_row(read):
    rows = read('title,author,price\n"Open, Sesame" Doors,X,1\nKim,Kipling,6\n"A, B",Y,2\n')
    assert [row.line for row in rows] == [2, 3, 4]
    assert "quotation mark" in rows[0].problem
    assert [row.cells["title"] for row in rows[1:]] == ["Kim", "A, B"]


def test_a_row_is_known_by_its_first_line(read):
    rows = read('title,author,price\n"Two\nlines",X,1\nA,stray,comma,2\n')
    assert [row.line for row in rows] == [2, 4]
    assert "4 cells for 3 columns" in rows[1].problem


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"PK\x03\x04....", "not a workbook"),
        (b"a,b\n1,2\n", "no header row"),
        (b"title,price,price\nA,1,2\n", "two columns called 'price'"),
    ],
)
def test_an_unusable_file_is_refused_with_the_cause(read, data, cause):
    with pytest.raises(Invalid, match=cause):
        read(data)


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr("core.tables.reader.MAX_BYTES", 20)
    with pytest.raises(Invalid, match="larger than"):
        read(CLEAN)


def test_a_file_that_is_removed_meanwhile_is_named(tmp_path):
    (path := tmp_path / "table.csv").write_text(CLEAN)
    table = Table(path, COLUMNS)
    path.unlink()
    with pytest.raises(Invalid, match=r"Cannot read .*table\.csv"):
        list(table)


def test_every_column_of_a_sheet_may_be_saved_empty(read):
    padded = CLEAN.replace("5\n", "5" + "," * 16_381 + "\n")
    assert [row.cells for row in read(padded)] == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "Nr;Titel;Preis\n1;Kim, Teil 1;2,80\n2;Emma;25,00\n",
        "Lager, Januar\nNr\tTitel\tPreis\n1\tKim, Teil 1\t2,80\n2\tEmma\t25,00\n",
        "Nr,Titel,Preis\n1,Kim,3\n2,Name,4\n3,Emma,5\n",
    ],
)
def test_a_header_of_unknown_headings_is_not_mistaken_for_a_row(tmp_path, text):
    (path := tmp_path / "table.csv").write_text(text)
    assert list(Table(path, COLUMNS, any_header=True).labels) == ["Nr", "Titel", "Preis"]
