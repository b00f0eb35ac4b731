"""Tables, remade as the even grid with one heading row that Markdown has, or else as plain blocks."""

from collections import Counter
from copy import deepcopy

from turbohtml import Element, Text

from getgo.dom.grid import Grid, lay_out
from getgo.dom.text import is_hidden

_PARTS = (
    ":scope > :is(caption, thead, tbody, tfoot, tr), :scope > tr > *, :scope > * > tr, :scope > * > tr > *"
)
_NOT_PLAIN = """pre, table, li, tfoot, thead > tr + tr, [colspan], [rowspan], [hidden], [style*=none i],
    [style*=hidden i], .sortkey, :is(thead, tbody, tr) > :not(tr, td, th)"""
# Spans may make a grid this many times its cells, and repeat a cell of this much markup.
_MOST_SPREAD = 20
_LONGEST_REPEATED = 400
_LONGEST_CELL = 1000


def fit_tables(holder: Element) -> None:
    tables = holder.select("table")
    # A row or a body may be all that was selected.
    if (loose := holder.select_one(":scope > :is(thead, tbody, tfoot, tr)")) is not None:
        tables.insert(0, loose.wrap(Element("table")))
    for table in reversed(tables):
        if _is_plain(table):
            _lift_caption(table)
            continue
        parts = table.select(_PARTS)
        try:
            grid = lay_out(table, _MOST_SPREAD * len(parts))
        except OverflowError:
            grid = None
        if grid is None or _is_layout(table, grid):
            for part in (table, *parts):
                part.tag = "div"
        else:
            _rebuild(table, grid)


def _is_plain(table: Element) -> bool:
    """True if it is already an even grid of simple cells under one row of headings, as most are."""
    if table.attr("role") or table.select_one(_NOT_PLAIN):
        return False
    head, *rows = table.select("tr") or [table]
    width = len(head.select("th"))
    return (
        width > 1
        and len(table.select("th")) == width
        and head.select_one("td") is None
        and bool(head.text.strip())
        and all(len(row.select("td")) == width and row.text.strip() for row in rows)
    )


def _lift_caption(table: Element) -> None:
    for caption in table.select("caption"):
        caption.tag = "div"
        table.insert_before(caption)


def _is_layout(table: Element, grid: Grid) -> bool:
    """True if the table only arranges the page, or holds what a line of Markdown cannot."""
    if grid.width < 2 or table.attr("role") in ("presentation", "none") or table.select_one("pre, table"):
        return True
    if grid.headings or table.select_one("th"):
        return False
    cells = {cell for line in grid.body for cell in line.cells if cell is not None}
    return (
        len(grid.body) < 2
        or table.select_one("h1, h2, h3, h4, blockquote") is not None
        or any(len(cell.text) > _LONGEST_CELL for cell in cells)
    )


def _rebuild(table: Element, grid: Grid) -> None:
    """Put the titles above the table, join stacked headings, and repeat a short cell that spans."""
    if not grid.headings and len(grid.body) > 1 and all(map(_is_bold, grid.body[0].cells)):
        grid = grid._replace(headings=grid.body[:1], body=grid.body[1:])
    for item in table.select("li:not(:last-child)"):
        if (text := item.text.strip()) and text[-1] not in ".,;:":
            item.append(Text(";"))
    for part in table.select("ul, ol, li"):
        part.tag = "div"
    places = Counter(cell for line in (*grid.headings, *grid.body) for cell in line.cells)
    repeats: dict[Element, Element | None] = {}

    def add(parent: Element, tag: str) -> Element:
        # An element is copied whenever it moves between trees, so each joins the page while it is empty.
        parent.append(child := Element(tag))
        return child

    def fill(place: Element, cell: Element | None) -> None:
        if cell is None or is_hidden(cell):
            return
        if cell not in repeats:
            cell.tag = "span"
            is_repeated = places[cell] > 1 and len(cell.inner_html) <= _LONGEST_REPEATED
            repeats[cell] = deepcopy(cell) if is_repeated else None
            place.append(cell)
        elif repeat := repeats[cell]:
            place.append(deepcopy(repeat))

    table.insert_before(whole := Element("div"))
    for title in [*table.select(":scope > caption"), *(line.banner for line in grid.titles)]:
        fill(add(whole, "div"), title)
    even = add(whole, "table")
    head = add(even, "tr")
    for column in range(grid.width):
        heading = add(head, "th")
        for cell in dict.fromkeys(line.cells[column] for line in grid.headings):
            fill(heading, cell)
            heading.append(Text(" "))
    for line in grid.body:
        row, banner = add(even, "tr"), line.banner
        is_title = banner is not None and banner.tag == "th" and not banner.select_one("b, strong")
        for column, cell in enumerate(line.cells):
            place = add(row, "td")
            if not (banner and column):
                fill(add(place, "b") if is_title else place, banner or cell)
        if not (row.text.strip() or row.select_one("img")):
            row.extract()
    table.extract()
    if len(even) == 1 and not grid.headings:
        even.extract()


def _is_bold(cell: Element | None) -> bool:
    """Editors with no `th` write a heading as a bold `td`."""
    bold = "".join(each.text for each in cell.select("b, strong")) if cell else ""
    return cell is None or cell.text.split() == bold.split()
