"""Tables, remade as the even grid with one heading row that Markdown has, or else as plain blocks."""

from copy import deepcopy

from turbohtml import Element, Text

from getgo.dom.grid import Grid, Line, lay_out
from getgo.dom.text import is_hidden

_PARTS = (
    ":scope > :is(caption, thead, tbody, tfoot, tr), :scope > tr > *, :scope > * > tr, :scope > * > tr > *"
)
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
    repeats: dict[Element, Element | None] = {}

    def content(cell: Element | None) -> Element:
        if cell is None or is_hidden(cell):
            return Element("span")
        if cell not in repeats:
            whole = Element("span", children=list(cell))
            repeats[cell] = deepcopy(whole) if len(whole.html) <= _LONGEST_REPEATED else None
            return whole
        return deepcopy(repeats[cell]) or Element("span")

    def row(line: Line) -> Element:
        cells = [content(cell) for cell in ([line.banner] if line.banner else line.cells)]
        if line.banner is not None and line.banner.tag == "th" and not cells[0].select_one("b, strong"):
            cells[0].tag = "b"
        cells += [Element("span") for _ in range(grid.width - len(cells))]
        return Element("tr", children=[Element("td", children=[each]) for each in cells])

    titles = [*table.select(":scope > caption"), *(line.banner for line in grid.titles)]
    above = [Element("div", children=[content(title)]) for title in titles]
    head = Element("tr")
    for column in range(grid.width):
        stacked = dict.fromkeys(line.cells[column] for line in grid.headings)
        head.append(Element("th", children=[part for cell in stacked for part in (content(cell), Text(" "))]))
    rows = [each for each in map(row, grid.body) if each.text.strip() or each.select_one("img")]
    table.replace_with(*above, *([Element("table", children=[head, *rows])] if rows or grid.headings else []))


def _is_bold(cell: Element | None) -> bool:
    """Editors with no `th` write a heading as a bold `td`."""
    bold = "".join(each.text for each in cell.select("b, strong")) if cell else ""
    return cell is None or cell.text.split() == bold.split()
