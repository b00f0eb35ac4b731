"""The tools that look at one page and store nothing: `get`, `learn` and `try`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from getgo.errors import UsageError
from getgo.items.shape import fields_of
from getgo.learn import learn
from getgo.learn.trials import has_value
from getgo.mcp.answers import GetAnswer, LearnAnswer, Row, Sampled, TryAnswer
from getgo.mcp.call import Call
from getgo.mcp.limits import PathUse
from getgo.urls import redact
from getgo.workbench.parts import get_parts
from getgo.workbench.replay import Replay, Trial

_FEW = 5
_PAGE = "An http(s) URL, or the path of a saved page or a failure's snapshot."
Offset = Annotated[int, Field(ge=0, description="Where to go on from: the last answer's next_offset.")]
MoreSettings = Annotated[
    dict[str, Any] | None,
    Field(description='Settings for this call only, as under [settings]: {"headers": {...}, "delay": 1}.'),
]
_Text = Annotated[str, Field(coerce_numbers_to_str=True)]
_SavedFrom = Annotated[str | None, Field(description="The address that a saved page came from.")]
_Rendering = Annotated[
    bool | Literal["auto"] | None, Field(description="Load it in a browser, if scripts build the page.")
]


def get_tool(
    call: Call,
    url: Annotated[str, Field(description=_PAGE)],
    selector: Annotated[
        str | None, Field(description="CSS, an XPath that starts with /, or a JSONPath that starts with $.")
    ] = None,
    form: Annotated[
        Literal["content", "markdown", "text", "html", "links", "tables", "json_ld"] | None,
        Field(
            description="content is the main article alone, as Markdown; markdown has menus and lists too."
        ),
    ] = None,
    attr: Annotated[str | None, Field(description="Give this attribute of each match.")] = None,
    offset: Offset = 0,
    limit: Annotated[int | None, Field(ge=1, description="The most matches, rows or characters.")] = None,
    render: _Rendering = None,
    saved_from: _SavedFrom = None,
    settings: MoreSettings = None,
) -> GetAnswer:
    """Read one web page: as Markdown by default, or the text of each match of a selector.

    `form` gives its main content, tables, links, HTML or JSON-LD instead. A long answer is cut, and
    `next_offset` goes on. To scrape a list or many pages, look once, and pass a few of the values to `learn`.
    """
    if form and attr:
        raise UsageError("give form or attr, not both")
    found = get_parts(
        call.source(url), saved_from, call.settings(settings, render=render), selector, form, attr
    )
    answer, values = GetAnswer(url=redact(found.response.url), offset=offset), found.values
    end = offset + limit if limit else None
    prose = ["content", "markdown", "html", *["text"] * (not selector)]
    if found.form == "tables":
        answer.tables = []
        for rows in values:
            part = rows[max(offset - answer.total, 0) : end and max(end - answer.total, 0)]
            answer.tables += [part] * bool(part)
            answer.total += len(rows)
    elif len(values) == 1 and isinstance(values[0], str) and found.form in prose:
        text = call.secrets.conceal(values[0])
        answer.text, answer.total = text[offset:end], len(text)
    else:
        answer.matches, answer.total = values[offset:end], len(values)
    return answer


def learn_tool(
    call: Call,
    url: Annotated[str, Field(description=_PAGE)],
    values: Annotated[
        dict[str, _Text | list[_Text]] | None,
        Field(
            description='Field names, each with ONE record\'s text: {"title": "Blue mug", "price": "£4.50"}.'
        ),
    ] = None,
    also: Annotated[
        list[str] | None, Field(description="Further pages of the same kind, to check the rules on.")
    ] = None,
    render: _Rendering = None,
    saved_from: _SavedFrom = None,
    settings: MoreSettings = None,
) -> LearnAnswer:
    """Write scraping rules from example values, with no selectors. It saves nothing.

    Take all the values from one record, as the page shows them. The start of a long text is enough, and a
    value may be on the page that the record links to. With no values, it proposes the page's main list.
    It finds the other records, the types, a key and the next page. Check `items`, then pass `rules` to `run`.
    """
    pages = [call.page(url, saved_from), *map(call.page, also or ())]
    first, *others = (each if isinstance(each, str) else each.response for each in pages)
    learned = learn(first, values, also=others, **call.settings(settings, render=render))
    answer = LearnAnswer(rules=learned.rules, key=learned.key, warnings=list(learned.warnings))
    _sample(answer, learned.items, learned.links)
    for check in learned.checks:
        if check.problem:
            (answer.errors if check.role == "also" else answer.warnings).append(
                f"{check.url}: {check.problem}"
            )
        else:
            counts = {"item_count": len(check.items), "filled": check.fill}
            answer.checks.append({"url": check.url, "role": check.role, **counts, "first": check.items[0]})
    if len(learned.items) == 1 and not also:
        answer.advice.append(
            "These rules read one record. For a list, take every value from one of its records."
        )
    if not learned.key:
        answer.advice.append(
            "No key is evident. Add one before tracking changes, or a rerun adds the rows again."
        )
    if settings:
        answer.advice.append("settings are not in the rules. Add those that the site needs under [settings].")
    return answer


def try_tool(
    call: Call,
    rules: Annotated[str | None, Field(description="The text of a rules file.")] = None,
    file: Annotated[str | None, Field(description="Or a saved rules file, whose text is returned.")] = None,
    url: Annotated[str | None, Field(description=f"{_PAGE} By default, the first start.")] = None,
    page: Annotated[str | None, Field(description="Read it with the [[page]] of this name.")] = None,
    values: Annotated[
        dict[str, _Text] | None,
        Field(description="Values for the start's {names}, columns and parent fields."),
    ] = None,
    inputs: Annotated[str | None, Field(description="Take those from the first row of this sheet.")] = None,
    saved_from: _SavedFrom = None,
    settings: MoreSettings = None,
) -> TryAnswer:
    r"""Show what rules make of one page: items, links and errors. Nothing is stored or followed.

    Rules are TOML:

    start = ["https://shop.example/"]  # or sitemap = URL, or feed = URL
    [settings]  # optional: delay, render, headers, locale, hosts, deny, max_depth, track...
    delay = 0.1
    [[page]]  # one for each kind of page; the first whose url matches reads it
    name = "product"  # its table
    url = "/p/{id}"  # omit to match any URL; {rest:path} spans segments
    key = ["id"]  # what identifies a row
    [page.fields]
    id = { param = "id" }
    title = "h1"  # CSS: the first match's text
    price = { css = ".price", type = "decimal", required = true }
    tags = { css = ".tag", list = true }
    [[page]]
    name = "listing"  # with no fields, it only follows links
    follow = ["a.product", "a.next"]

    For many items on a page, add each = "div.card"; selectors then apply inside each match.
    follow also takes { count = "page" } for ?page=N, and { json = "$.next" }.
    Sources: css, xpath, json = "$.path" (also in each), json_ld = "Product" or js = "variable" with json,
    content = "markdown", request = "url", parent = "field", ajax = "{link}" with css (reads the page that the
    field link names).
    Options: attr, re = '(\d+) left', map, default, exists, markdown, fields (nested),
    download = "downloads/images", type: str, int, float, decimal, bool, date, datetime, url.
    """
    if (rules is None) == (file is None) or (rules and "=" not in rules):
        raise UsageError("give either rules, which is TOML text, or file, which is a path")
    program = call.program(file, rules)
    where = call.page(url, saved_from) if url else None
    sheet = inputs and call.limits.path(inputs, PathUse.READ)
    trial = Replay(program, where, call.settings(settings, program.settings)).run(
        page, None, values or {}, sheet
    )
    answer = TryAnswer(page=trial.name, url=redact(trial.response.url), status=trial.response.status)
    answer.rules = file and Path(file).read_text("utf-8-sig", "replace")
    answer.errors, answer.warnings, answer.fields = trial.errors, trial.warnings, _readings(trial)
    answer.warnings += [f"links left out, {why}: {count:,}" for why, count in trial.left_out.items()]
    if trial.has_unread:
        answer.advice.append(
            "Some fields need requests. To read them, give the URL in place of the saved page."
        )
    items = [fields_of(each) for each in trial.result.items]
    _sample(answer, items, trial.result.urls if trial.links is None else trial.links)
    return answer


def _sample(answer: Sampled, items: list[Row], links: list[str]) -> None:
    answer.item_count = len(items)
    for item in items:
        for name, value in item.items():
            answer.filled[name] = answer.filled.get(name, 0) + has_value(value)
    answer.items, answer.links = answer.first("items", items, _FEW), answer.first("links", links, _FEW)


def _readings(trial: Trial) -> list[Row]:
    items = trial.trace.items if trial.trace else []
    item = next((fields for fields in items if any(each.error for each in fields)), items[0] if items else [])
    return [
        {"name": each.name, "matches": each.matches, "raw": each.raw}
        | ({"error": each.error} if each.error else {})
        for each in item
        if each.matches or not each.fetched
    ]
