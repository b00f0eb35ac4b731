"""Tables as records, on both trees."""

import pytest

from getgo.dom.parse import parse_html
from getgo.errors import ExtractError

AB = {"A": "1", "B": "2"}


@pytest.mark.parametrize(
    ("rows", "records"),
    [
        ("<tr><th>A<th>B<tr><td>1<td>2<tr><th>A<th>B<tr><td>3", [{"A": "1", "B": "2"}, {"A": "3", "B": ""}]),
        ("<tr><td>1<td>2", [{"1": "1", "2": "2"}]),
        ("<tr><th>UPC<td>42<tr><th>Tax<td>0", [{"UPC": "42", "Tax": "0"}]),
        ("<tr><th colspan=2>Specs<tr><th>UPC<td>42", [{"UPC": "42"}]),
        ("<tr><th>City<th>People<tr><th>Oslo<td>7", [{"City": "Oslo", "People": "7"}]),
        ("<tr><td><th>A<th>A<tr><th>x<td>1<td>2", [{"1": "x", "A": "1", "A 2": "2"}]),
        (
            "<tr><th rowspan=2>N<th colspan=2>Price<tr><th>old<th>new<tr><td>a<td colspan=2>1",
            [{"N": "a", "Price old": "1", "Price new": "1"}],
        ),
        ("<tr><td>a<td rowspan=0>b<tr><td colspan=x>c", [{"1": "a", "2": "b"}, {"1": "c", "2": "b"}]),
        (
            "<thead><tr><td>A</td></tr></thead><tfoot><tr><td>sum</td></tr></tfoot>"
            "<tbody><tr><td rowspan=9><table><tr><td>1<td>2</table></td></tr></tbody>",
            [{"A": "1 2"}, {"A": "sum"}],
        ),
        ("<tr><th>A<th>B", []),
        ("", []),
        ("<tr><td><td><tr><th>A<th>B<td><tr><td>1<td>2<td>edit", [AB | {"3": "edit"}]),
        ("<tr><th colspan=2>Title<tr><th>A<th>B<tr><td>1<td>2", [AB]),
        ("<tr><td colspan=100%>Title<tr><th>A<th>B<tr><td>1<td>2", [AB]),
        ("<thead><tr><th>Title<tr><td>A<td>B<tbody><tr><td>1<td>2", [AB]),
        ("<tr><th>A<th>B<tr><th colspan=100%>G<tr><td>1<td>2", [{"A": "G", "B": "G"}, AB]),
        ("<thead><tr><th>A<th>B<tr><th colspan=2>G<tbody><tr><td>1<td>2", [{"A": "G", "B": "G"}, AB]),
        ("<thead><tr><th>A<th>B<tr><td>1<td>2<tr><td>1<td>2", [AB, AB]),
        ("<thead><tr><td>A<td>B<tr><td>1<td>2<tfoot><tr><td>1<td>2", [AB, AB]),
        ("<thead><tr><th>A<th>B<tr><td>1<td>2<tr><td>1<td>2<tbody><tr><td>1<td>2", [AB, AB, AB]),
        ("<thead><tr><th>UPC<td>42<tr><th>Tax<td>0", [{"UPC": "42", "Tax": "0"}]),
        ("<tr><th>A<th>B<tr><td rowspan=2>1<td>2<tr><td hidden>1<td>2", [AB, AB]),
        ("<tr><th hidden>A<th>B<tr style=display:none><td hidden>1<td>2", [AB]),
        (
            "<tr><th colspan=2>Oslo<tr><th>Area<td>4<tr><th colspan=2>People<tr><th>All<td>7"
            "<tr><th colspan=2>Site<tr><td colspan=2>oslo.test",
            [{"Area": "4", "All": "7", "Site": "oslo.test"}],
        ),
    ],
)
def test_a_table_becomes_records(parse, rows, records):
    root = parse(f"<div><table>{rows}</table></div>")
    assert root.table() == root.table("div") == root.first("table").table() == records


def test_a_table_that_spans_too_far_is_refused(parse):
    with pytest.raises(ExtractError, match="more than 5,000,000 cells"):
        parse("<table><tr>" + "<td rowspan=0>x" * 1000 + "<tr>" * 6000).table()


def test_the_saved_product_page_gives_its_specifications(data):
    page = next((data / "sites/books-products").glob("*.html"))
    [specifications] = parse_html(page.read_bytes()).table()
    assert specifications["Product Type"] == "Books"


@pytest.mark.parametrize(
    ("cell", "text"),
    {
        '<span style="color:red; DISPLAY : none">Lee, Ann</span>Ann Lee': "Ann Lee",
        "<span class=sortkey>007</span><i hidden>x</i>7": "7",
        "<a title=More><img alt=Yes></a>": "Yes",
        "<svg><title>No</title></svg>": "No",
        "<img alt=Flag> Norway": "Norway",
        "10<sup>3</sup> m<sup>2</sup>": "10³ m2",
        "<span>35</span><span>99</span>": "35 99",
        "<b>1</b>23": "123",
    }.items(),
)
def test_a_cell_gives_what_it_shows(parse, cell, text):
    assert parse(f"<table><tr><td>{cell}</td></tr></table>").table() == [{"1": text}]
