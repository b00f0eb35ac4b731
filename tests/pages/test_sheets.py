"""Sheets are read as people save them, and each row's columns reach all that descends from it."""

import csv
import io
import json
from datetime import date, datetime
from decimal import Decimal
from urllib.parse import parse_qs, unquote, urlsplit

import openpyxl
import pytest
import xlsxwriter
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from getgo import Page, RunFailed, Scraper, UsageError, column, crawl, css
from getgo.pages.sheets.files import read_sheet
from getgo.pages.sheets.header import Wanted

ROWS = [{"sku": "007", "client name": "Café, Ltd"}, {"sku": "12", "client name": None}]
CLEAN = 'sku,client name\n007,"Café, Ltd"\n12,\n'
WANTED = Wanted(["sku", "client name"])


@pytest.fixture
def saved(tmp_path):
    def save(content, name="in.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def read(path, wanted=WANTED):
    return [values for _, values in read_sheet(path, wanted)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("cp1252"),
        "sku\tclient name\r\n007\tCafé, Ltd\r\n12\r\n".encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        "sep=;\nSKU;;\n;;\nNo;SKU;Client_Name;\n1;007;Café, Ltd;\n;;;\n\n2; 12 ;;\n",
        'Orders, "May\n\nClientName | sku\nCafé, Ltd|="007"\nClientName | sku\n|12',
        '{"SKU": "007", "client_name": "Café, Ltd"}\r\n\n{"sku": "12", "client name": null, "other": 1}',
    ],
    ids=range(9),
)
def test_text_as_people_save_it(saved, content):
    assert read(saved(content)) == ROWS


def test_a_sheet_of_one_column_may_have_commas(saved):
    assert read(saved('Term\ntea, green\n"a;b"\n'), Wanted(["term"])) == [
        {"term": "tea, green"},
        {"term": "a;b"},
    ]


@settings(max_examples=40)
@given(
    st.lists(st.text("ab é,;\t|\"\n'", min_size=1).map("x{}y".format), min_size=1), st.sampled_from(",;\t|")
)
def test_any_text_comes_back(tmp_path_factory, values, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([["n", "term"], *enumerate(values)])
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_bytes(text.getvalue().encode())
    assert [row["term"] for row in read(path, Wanted(["term"]))] == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\nsku,client\n1,2\n", 'in.csv:2: there is no column "client name".* Did you mean "client"'),
        (CLEAN + '1,"a\nb"\n1,Smith, John\n', "in.csv:6: it has 3 cells, and the header has 2"),
        (CLEAN + '1,"open\n2,b\n', "in.csv:4: its quotes do not pair up"),
        (CLEAN + "4.00638E+12,a\n", 'in.csv:4: the cell for "sku" is 4.00638E.12: a spreadsheet has dropped'),
        (CLEAN.encode() + b"1,caf\xe9\n", "in.csv:4: this line is not UTF-8"),
        ("sku,client name\n1,Иван Петров\n".encode("cp1251"), "in.csv:2: this line is not UTF-8, and may be"),
        ("sku,SKU ,Client name,CLIENT NAME\n", 'in.csv:1: two columns are named "client name"'),
        ('{"sku": 1}\n{"sku": \n', "in.csv:2: this line is not JSON"),
        ('[{"sku": 1}]', "in.csv:1: this line is no JSON object"),
        ("sku,client name\n\n", "in.csv has no rows"),
        ("", "in.csv is empty"),
        (b"PK\3\4 and so on", "damaged"),
        (b"\xd0\xcf\x11\xe0", "old XLS"),
    ],
    ids=range(13),
)
def test_a_bad_sheet_is_named_by_its_line(saved, content, message):
    with pytest.raises(UsageError, match=message):
        read(saved(content))


CELLS = [
    ("007", None, "007"),
    (7, "000", "007"),
    (21340123, "00000\\-0000", "02134-0123"),
    (4006381333931, None, "4006381333931"),
    (0.1 + 0.2, "0.00", "0.3"),
    (1e-7, None, "0.0000001"),
    (-1234, '#,##0 "days"', "-1234"),
    (date(2026, 3, 4), "dd/mm/yyyy", "2026-03-04"),
    (datetime(2026, 3, 4, 5, 6, 7), 22, "2026-03-04 05:06:07"),
    (0.5, "h:mm", "12:00:00"),
    (True, None, "TRUE"),
    (" a\rb_x0041_ ", None, "a\rb_x0041_"),
]


@pytest.mark.parametrize("options", [{}, {"constant_memory": True}, {"date_1904": True}], ids=str)
def test_a_workbook_gives_what_was_typed(tmp_path, options):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx", options) as book:
        book.add_worksheet("Notes").write("A1", "See the next sheet")
        sheet = book.add_worksheet()
        sheet.write("A1", "Orders")
        sheet.write_rich_string("C3", "S", book.add_format({"bold": True}), "KU")
        for row, (value, shown, _) in enumerate(CELLS):
            sheet.write(4 + 2 * row, 2, value, book.add_format({"num_format": shown} if shown else {}))
    assert [row["sku"] for row in read(tmp_path / "in.xlsx", Wanted(["sku"]))] == [each[2] for each in CELLS]


@pytest.mark.parametrize(
    ("value", "message"),
    [("#N/A", "the error #N/A"), ("=A1", "no stored value"), (1.23456789012345e17, "15 digits")],
)
def test_a_cell_that_cannot_be_believed_is_named(tmp_path, value, message):
    book = openpyxl.Workbook()
    for row in (["sku", "other"], [1, value], [value]):
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    with pytest.raises(UsageError, match=f"in.xlsx:3: .*{message}"):
        read(tmp_path / "in.xlsx", Wanted(["sku"]))


def test_a_merged_cell_is_in_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["sku", "client name"], [1, "Ann"], [2], [3]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "in.xlsx")
    assert [row["client name"] for row in read(tmp_path / "in.xlsx")] == ["Ann", "Ann", None]


def test_a_locale_applies_to_texts_and_not_to_a_workbooks_numbers(site, tmp_path, kept):
    class Offer(Page):
        limit: Decimal = column()

    book = openpyxl.Workbook()
    for row in (["url", "limit"], [site.page("/"), 1.234], [site.url(), "1.234"]):
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    crawl(Offer, inputs=tmp_path / "in.xlsx", to=kept, locale="de-DE")
    assert sorted(each.limit for each in kept) == [Decimal("1.234"), 1234]


SEARCH = """
start = "{}/search?q={{term}}"
[[page]]
name = "results"
url = "/search"
follow = ["a.hit", "a.next"]
[[page]]
name = "product"
url = "/p/{{id}}"
follow = "a"
fields = {{ id = {{ param = "id" }}, client = {{ column = "client" }} }}
"""


def shop(site, stock):
    def search(request):
        term, page = request.query["q"], int(request.query.get("page", 0))
        hits = "".join(f'<a class="hit" href="/p/{each}">p</a>' for each in stock[term][page : page + 1])
        return hits + f'<a class="next" href="?q={term}&page={page + 1}">n</a>' * (
            page + 1 < len(stock[term])
        )

    site.route("/search", search)
    site.route("*", lambda request: f"<h1>{request.path}</h1>")
    return SEARCH.format(site.origin)


@pytest.mark.parametrize("options", [{}, {"workers": 2}], ids=str)
def test_a_column_reaches_later_pages_and_two_inputs_with_one_url_give_two_results(
    site, rules, saved, kept, options
):
    pages = rules(shop(site, {"tea": [1, 2], "mug": [2]}))
    crawl(pages, inputs=saved("term,client\ntea,A\ntea,B\nmug,B\nmug,C\nmug,C\n"), to=kept, **options)
    assert sorted(each["client"] + each["id"] for each in kept) == ["A1", "A2", "B1", "B2", "C2", "C2"]


def test_the_verdict_takes_no_input_for_a_gap_or_a_copy(site, rules, saved, tmp_path):
    stock = {str(term): [term, term + 100] for term in range(1000, 1030)}
    pages, sheet = (
        rules(shop(site, stock)),
        saved("term,client\n" + "".join(f"{t},A\n{t},B\n" for t in stock)),
    )
    for night in ({}, {"1005": []}, {"1007": stock["1008"]}):
        stock |= night
        assert crawl(pages, inputs=sheet, to=tmp_path / "out.csv").items == 2 * len(
            set().union(*stock.values())
        )


@settings(max_examples=25)
@given(st.text(st.characters(codec="utf-8"), min_size=1).filter(lambda text: text not in (".", "..")))
def test_values_are_escaped_for_their_place(text):
    class Any(Page):
        pass

    starts = [
        'http://{host}/a/{v}/b?q={v}&f={"is":"{v}"}',
        {"url": "http://{host}/", "json": {"v": ["{v}"], "n": "{n:int}", "none": "{none?}"}},
        {"url": "http://{host}/", "data": {"v": "{v}", "n": 1}},
    ]
    row = {"host": "h.test:81", "v": text, "n": "012"}
    get, as_json, form = (each.request() for each in Scraper(Any, starts, inputs=[row]).tasks)
    url = urlsplit(get)
    assert (url.netloc, unquote(url.path.split("/")[2]), parse_qs(url.query)["q"]) == (
        "h.test:81",
        text,
        [text],
    )
    assert json.loads(parse_qs(url.query)["f"][0]) == {"is": text}
    assert json.loads(as_json.body) == {"v": [text], "n": 12, "none": None}
    assert parse_qs(form.body.decode()) == {"v": [text], "n": ["1"]}


class Order(Page):
    title: str = css("h1")
    quantity: int = column()
    note: str | None = column()


@pytest.mark.parametrize(
    ("start", "row", "message"),
    [
        ("http://h.test/{sku}", ",1", 'in.csv:3: it has nothing for "sku"'),
        ("http://h.test/{sku}/x", "..,1", "in.csv:3: {sku} is '..'"),
        ("http://h.test/{sku}", "b,many", "in.csv:3: Order.quantity: .* 'many'"),
        ("http://h.test/{sku}", "b,", "in.csv:3: Order.quantity: .* found no value"),
        ("http://{sku}/", "a/b@c,1", "in.csv:3: .* is not an absolute http"),
        (None, "b,1", 'in.csv:1: there is no column "url"'),
    ],
)
def test_a_bad_row_is_refused_before_anything_is_fetched(saved, start, row, message):
    with pytest.raises(UsageError, match=message):
        Scraper(Order, start, inputs=saved(f"sku,quantity\na,1\n{row}\n"))


@pytest.mark.parametrize("start", ["http://h.test/{sku}", "http://h.test/"])
def test_a_start_with_names_or_a_page_with_columns_needs_a_sheet(start):
    with pytest.raises(UsageError, match="needs a sheet of inputs"):
        Scraper(Order, start)


def test_a_missing_input_fails_with_its_line_unless_the_start_is_not_required(site, saved, kept):
    site.page("/a", "<h1>Tea</h1>")
    url, sheet = site.url("/{sku}"), saved("sku,quantity\na,1\nb,2\n")
    with pytest.raises(RunFailed, match=r"HTTP 404 .*\(from .*in.csv:3\)"):
        crawl(Order, url, [], inputs=sheet)
    report = crawl(Order, {"url": url, "required": False}, kept, inputs=sheet)
    assert (kept, report.reasons) == ([Order(title="Tea", quantity=1, note=None)], {"missing": 1})


def test_braces_in_a_list_of_urls_stay():
    class Plain(Page):
        pass

    urls = ["http://h.test/a", "http://h.test/{b}"]
    assert [each.url for each in Scraper(Plain, urls).tasks] == urls


def test_a_secret_in_a_body_reaches_no_stored_file(site, rules, saved, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", 'sec"ret\\9Zq8')
    site.route("/", lambda request: web.json_response({"ok": 1}))
    pages = rules(
        f'start = [{{ url = "{site.url()}", json = {{ token = "${{TOKEN}}", q = "{{term}}" }} }}]\n'
        '[[page]]\nfields = { ok = { json = "$.ok" } }'
    )
    options = {"inputs": saved("term\na\nb\n"), "to": tmp_path / "out.db", "state": tmp_path / "out.db"}
    crawl(pages, max_pages=1, **options)
    assert not [each for each in tmp_path.iterdir() if b"9Zq8" in each.read_bytes()]
    assert crawl(pages, **options).crawl.items == 2
    assert json.loads(site.hits[-1].body)["token"] == 'sec"ret\\9Zq8'
