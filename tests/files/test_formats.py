import asyncio
import json
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum

import openpyxl
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape

from getgo.backends.files import File, xlsx
from getgo.errors import ItemError, UsageError
from getgo.items.shape import Record, Shape

INDIA = timezone(timedelta(hours=5, minutes=30))
NEW_YORK = timezone(timedelta(hours=-5))
NOON = datetime(2026, 3, 4, 12)
FORMULAS = ["=1+1", "+A1", "-1+A1", "@SUM(A1)", "\t=1", "\r=1", " =1", "{=1+1}"]


class Stock(Enum):
    OUT = "out"


@dataclass
class Author:
    name: str


async def test_columns_keep_their_order_and_late_ones_are_included(out, write, read):
    await write(out, [{"z": "é", "a": "007"}] * 999 + [{"z": "中", "a": "x", "late": "yes"}])
    rows = read(out)
    assert len(rows) == 1000
    assert (rows[0]["z"], rows[0]["a"]) == ("é", "007")
    assert list(rows[-1].items()) == [("z", "中"), ("a", "x"), ("late", "yes")]


async def test_nested_values_are_readable(out, write, read):
    await write(out, [{"by": Author("Zoë"), "stock": Stock.OUT}])
    assert read(out)[0]["by"] in ({"name": "Zoë"}, '{"name":"Zoë"}')
    assert read(out)[0]["stock"] == "out"


async def test_no_items_make_a_valid_empty_file(out, write, read):
    await write(out, [])
    assert read(out) == []


@pytest.mark.parametrize("bad", [object(), "\ud800", float("nan"), [Decimal("inf")]], ids=range(4))
async def test_a_bad_value_is_refused_at_once_by_name(out, read, bad):
    async with File(out) as file:
        tx = file.begin()
        with pytest.raises(ItemError, match="price"):
            tx.store({"a": "bad", "price": bad})
        tx.store({"a": "good"})
        await tx.commit()
    assert read(out) == [{"a": "good"}]


async def test_the_extension_may_be_in_any_case(out, write, read):
    path = out.with_name(out.name.upper())
    await write(path, [{"a": "b"}])
    assert read(path) == [{"a": "b"}]


def test_an_unknown_extension_names_the_nearest():
    with pytest.raises(UsageError, match=r'Did you mean "\.xlsx"'):
        File("out.xls")


async def test_json_keeps_numbers_and_zones_exact(tmp_path, write):
    await write(
        tmp_path / "o.jsonl", [{"n": 10**20 + 1, "d": Decimal("1.10"), "t": NOON.replace(tzinfo=INDIA)}]
    )
    expected = '{"n":100000000000000000001,"d":1.10,"t":"2026-03-04T12:00:00+05:30"}\n'
    assert (tmp_path / "o.jsonl").read_text() == expected


async def test_csv_opens_as_utf8_and_keeps_numbers(tmp_path, write):
    item = {"é": -5, "b": Decimal("-1.10"), "c": "-2.5", "d": 10**20, "e": None, "f": True, "g": NOON}
    await write(tmp_path / "o.csv", [item])
    expected = "\ufeffé,b,c,d,e,f,g\r\n-5,-1.10,-2.5,100000000000000000000,,true,2026-03-04T12:00:00\r\n"
    assert (tmp_path / "o.csv").read_bytes() == expected.encode()


async def test_csv_text_is_never_a_formula(tmp_path, write, read):
    await write(tmp_path / "o.csv", [{"=head": text} for text in [*FORMULAS[:-1], "a;=1"]])
    assert read(tmp_path / "o.csv")[:-1] == [{"'=head": "'" + text} for text in FORMULAS[:-1]]
    assert (tmp_path / "o.csv").read_bytes().endswith(b'"a;=1"\r\n')


async def test_xlsx_text_is_never_a_formula_a_link_or_markup(tmp_path, write):
    texts = [*FORMULAS, "http://h.test/", "<r>a & b</r>", "007"]
    await write(tmp_path / "o.xlsx", [{"=head": text} for text in texts])
    cells = openpyxl.load_workbook(tmp_path / "o.xlsx").active["A"]
    assert [unescape(cell.value) for cell in cells] == ["=head", *texts]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


async def test_xlsx_cells_are_typed_unless_that_would_change_them(tmp_path, write, read):
    cases = [
        *((same, same) for same in (-5, 10**15 - 1, 0.1 + 0.2, 1e300, True, NOON, time(5, 6))),
        (Decimal("19.90"), 19.9),
        (date(2026, 3, 4), datetime(2026, 3, 4)),
        (10**19 + 1, "10000000000000000001"),
        (Decimal("0.12345678901234567"), "0.12345678901234567"),
        (date(1879, 3, 14), "1879-03-14"),
        (NOON.replace(tzinfo=INDIA), "2026-03-04T12:00:00+05:30"),
        (NOON.replace(microsecond=7), "2026-03-04T12:00:00.000007"),
    ]
    await write(tmp_path / "o.xlsx", [{"v": value} for value, _ in cases])
    assert [row["v"] for row in read(tmp_path / "o.xlsx")] == [expected for _, expected in cases]


async def test_xlsx_has_a_frozen_bold_header_and_fitting_widths(tmp_path, write):
    await write(tmp_path / "o.xlsx", [{"price": Decimal("19.90"), "title": "x" * 30, "text": "x" * 900}])
    sheet = openpyxl.load_workbook(tmp_path / "o.xlsx").active
    assert (sheet.freeze_panes, sheet["A1"].font.bold, sheet["A2"].number_format) == ("A2", True, "0.00")
    price, title, text = (sheet.column_dimensions[letter].width for letter in "ABC")
    assert price < 15 and 30 < title < 40 and text < 70


async def test_xlsx_refuses_text_that_a_cell_cannot_hold(tmp_path, write, read):
    await write(tmp_path / "o.xlsx", [{"body": "é" * 32_767}])
    assert read(tmp_path / "o.xlsx") == [{"body": "é" * 32_767}]
    for value in ("x" * 32_768, "😀" * 16_384, ["x"] * 10_000):
        with pytest.raises(ItemError, match=r"body has .* holds 32,767"):
            File(tmp_path / "o.xlsx").begin().store({"body": value})


async def test_xlsx_goes_on_in_further_sheets(tmp_path, write, monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_ROWS", 3)
    monkeypatch.setattr(xlsx, "MAX_COLUMNS", 2)
    await write(tmp_path / "o.xlsx", [{"a": n, "b": n, "c": -n} for n in (1, 2, 3)])
    assert {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(tmp_path / "o.xlsx")} == {
        "items": [("a", "b"), (1, 1), (2, 2)],
        "items_2": [("a", "b"), (3, 3)],
        "items_3": [("c",), (-1,), (-2,)],
        "items_4": [("c",), (-3,)],
    }


async def test_each_type_has_a_sheet_with_a_legal_name(tmp_path, write):
    tables = ["a/b", "A:B", "History", "x" * 40, "x" * 41]
    await write(tmp_path / "o.xlsx", [Record(Shape(table), {"a": 1}) for table in tables])
    names = openpyxl.load_workbook(tmp_path / "o.xlsx").sheetnames
    assert names == ["a_b", "A_B_2", "History_2", "x" * 31, "x" * 29 + "_2"]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([1, None, -(2**62)], "int64"),
        ([1, 2.5], "double"),
        ([True, False], "bool"),
        ([1, 10**20], "decimal128(38, 0)"),
        ([Decimal("19.90"), 3, Decimal("-0.125"), Decimal("1E+3")], "decimal128(38, 3)"),
        ([date(1879, 3, 14)], "date32[day]"),
        ([time(5, 6, 7, 8)], "time64[us]"),
        ([NOON], "timestamp[us]"),
        ([NOON.replace(tzinfo=INDIA)], "timestamp[us, tz=UTC]"),
        ([NOON.replace(tzinfo=NEW_YORK)], "timestamp[us, tz=-05:00]"),
        ([NOON.replace(tzinfo=INDIA), NOON.replace(tzinfo=UTC)], "timestamp[us, tz=UTC]"),
        ([b"\0\xff"], "binary"),
        ([[], ["a", None]], "list<element: string>"),
        ([[1], []], "list<element: int64>"),
        ([None], "string"),
    ],
)
async def test_parquet_columns_have_real_types(tmp_path, write, values, kind):
    await write(tmp_path / "o.parquet", [{"v": value} for value in values])
    column = pyarrow.parquet.read_table(tmp_path / "o.parquet")["v"]
    assert (str(column.type), column.to_pylist()) == (kind, values)


async def test_parquet_without_rows_has_a_column(tmp_path, write):
    await write(tmp_path / "o.parquet", [])
    assert pyarrow.parquet.read_table(tmp_path / "o.parquet").shape == (0, 1)


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([7, "007", None], ["7", "007", None]),
        ([2**53 + 1, 0.5], ["9007199254740993", "0.5"]),
        ([True, 2], ["true", "2"]),
        ([10**38], [str(10**38)]),
        ([NOON, NOON.replace(tzinfo=UTC)], ["2026-03-04T12:00:00", "2026-03-04T12:00:00Z"]),
        ([[1], ["a"]], ["[1]", '["a"]']),
    ],
)
async def test_a_mixed_parquet_column_is_text_and_loses_nothing(tmp_path, write, read, values, texts):
    await write(tmp_path / "o.parquet", [{"v": value} for value in values])
    assert read(tmp_path / "o.parquet") == [{"v": text} for text in texts]


NUMBERS = st.integers() | st.floats(allow_nan=False, allow_infinity=False)
NUMBERS |= st.decimals(allow_nan=False, allow_infinity=False)
ZONES = st.none() | st.timedeltas(timedelta(hours=-23), timedelta(hours=23)).map(
    lambda offset: timezone(timedelta(minutes=offset // timedelta(minutes=1)))
)
SCALARS = NUMBERS | st.text() | st.booleans() | st.none() | st.binary() | st.uuids() | st.timedeltas()
SCALARS |= st.dates() | st.datetimes(timezones=ZONES) | st.times(timezones=ZONES)
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.text(), SCALARS, max_size=2)


@settings(max_examples=150)
@given(
    st.lists(st.dictionaries(st.sampled_from(["a", "A", "", 1]), VALUES, min_size=1), max_size=3),
    st.sampled_from([".csv", ".xlsx", ".parquet"]),
)
def test_whatever_was_stored_can_be_written_at_the_end(tmp_path, write, items, extension):
    path = tmp_path / f"o{extension}"
    path.unlink(missing_ok=True)
    asyncio.run(write(path, items))
    assert path.stat().st_size or not items


@given(st.lists(NUMBERS, min_size=1, max_size=3), st.sampled_from([".csv", ".xlsx", ".parquet", ".json"]))
def test_every_number_comes_back_equal(tmp_path, write, read, numbers, extension):
    asyncio.run(write(tmp_path / f"o{extension}", [{"v": number} for number in numbers]))
    for number, row in zip(numbers, read(tmp_path / f"o{extension}"), strict=True):
        assert float(row["v"]) == number if type(number) is float else Decimal(str(row["v"])) == number


@given(st.lists(st.text(), min_size=1, max_size=3))
def test_csv_text_comes_back_with_at_most_an_apostrophe(tmp_path, write, read, texts):
    asyncio.run(write(tmp_path / "o.csv", [{"v": text, "list": [text]} for text in texts]))
    for text, row in zip(texts, read(tmp_path / "o.csv"), strict=True):
        assert row["v"] in (text, "'" + text)
        assert json.loads(row["list"]) == [text]
