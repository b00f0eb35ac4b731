"""Prints docs/api.md from the signatures and docstrings of the public names: make reference"""

import ast
import inspect
import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name

import getgo

HEAD = """# API reference

<!-- Written by `make reference`, from the docstrings. -->

Import each name from `getgo`, unless its heading gives a module.
`**settings` are the keywords in [Settings](settings.md)."""
# A name goes in the first section that has a prefix of its module, or its own name.
SECTIONS = {
    "Running": "engine.api engine.crawl engine.runners engine.attempt website settings",
    "Tasks": "tasks discover Context",
    "Requests and answers": "messages login fetch",
    "Nodes": "dom",
    "Pages": "pages",
    "Outputs": "items backends",
    "Reports": "report counts",
    "Errors": "errors",
    "Learning and testing": "learn testing dryrun",
    "Contracts": "protocols",
}
DEEPER = """
    backends.changes:changes backends.changes:Change backends.files:File backends.postgres:Postgres
    backends.postgres:PostgresTx backends.sqlite:SQLite backends.state:status backends.stdout:Stdout
    backends.stdout:StdoutTx discover.entries:read_entries dom.parse:parse_html dom.parse:parse_xml
    learn:learn learn:alearn learn:Learned learn:Check learn.mending:mend learn.mending:Mended
    learn.mending:RuleChange learn.mending:CannotMend pages.starts:read_urls testing:Result
    testing:run_on testing:arun_on testing:FakeClient testing:RecordingStorer"""
"""What the manual imports from modules of their own."""
ON_ANOTHER_PAGE = {getgo.Settings, getgo.Keywords}
"""Their members are in settings.md."""
FOR_THE_ENGINE = {
    "Attempt": "Attempt begin",
    "CookieJar": "CookieJar header_for receive",
    "Context": "measure",
    "Crawl": "Crawl begin is_in_handler",
    "CrawlTotals": "counts",
    "Form": "Form",
    "Node": "Node",
    "Part": "Part within language",
    "Render": "of steps captures",
    "Report": "counts verdict dead_ends",
    "Request": "derive found check_hop markup sink caching borrower paced",
    "Response": "picture asked_for_data size timing template trees",
    "Scraper": "on_start",
    "Visit": "adjust kind_at front",
}
"""Members that only getgo's own code uses."""
OF_A_BACKEND = {"begin", "store", "delete", "commit", "rollback"}
"""What a user calls. The rest of a backend is there for the contracts."""


@cache
def definitions(file):
    return ast.parse(Path(file).read_text()).body


def source_of(thing):
    """Its last definition, which follows any overloads."""
    body = definitions(inspect.getsourcefile(thing))
    return [node for node in body if getattr(node, "name", None) == thing.__name__][-1]


def prose(text):
    """Without the line breaks of the source, and with no `<tag>` or `*` left for Markdown to act on."""
    parts = re.split(r"(`[^`]*`)", re.sub(r"(?<!\n)\n *(?![ \n])", " ", inspect.cleandoc(text or "")))
    return "".join(part if part[:1] == "`" else re.sub(r"([<*])", r"\\\1", part) for part in parts)


def signature(node, name):
    arguments = re.sub(r"^(self|cls)(, /)?(, )?|: Unpack\[\w+\]", "", ast.unparse(node.args))
    arguments = re.sub(r"(: [^=:]+)=", r"\1 = ", arguments).replace("_REQUIRED", "...")
    if any("property" in ast.unparse(each) for each in node.decorator_list):
        return f"{name}: {ast.unparse(node.returns)}"
    result = "" if node.name == "__init__" else f" -> {ast.unparse(node.returns)}"
    return f"{'async ' * isinstance(node, ast.AsyncFunctionDef)}{name}({arguments}){result}"


def is_near(base, cls):
    """It is a part of `cls` that lives in the same package, and no contract of the engine's."""
    package = cls.__module__.split(".")[:2]
    return base.__module__.split(".")[:2] == package != ["getgo", "protocols"]


def members(cls):
    """Its own, and those of bases that the reader cannot look up."""
    found = {}
    unlisted = [each for each in cls.__bases__ if each.__name__ not in getgo.__all__]
    for each in [*(each for each in unlisted if is_near(each, cls)), cls]:
        for node, after in pairwise([*source_of(each).body, None]):
            below = after.value.value if isinstance(after, ast.Expr) else ""
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                name = cls.__name__ if node.name == "__init__" else node.name
                found[name] = signature(node, name), ast.get_docstring(node)
            elif isinstance(node, ast.AnnAssign):
                found[node.target.id] = f"{node.target.id}: {ast.unparse(node.annotation)}", below
            elif isinstance(node, ast.Assign):
                found[ast.unparse(node.targets[0])] = ast.unparse(node), below
    hidden = FOR_THE_ENGINE.get(cls.__name__, "").split() + ["adapt"] * (cls is not getgo.Kind)
    if cls.__module__.startswith("getgo.backends") and not found.keys().isdisjoint(OF_A_BACKEND):
        hidden = found.keys() - OF_A_BACKEND - {cls.__name__}
    for name, (shown, about) in sorted(found.items(), key=lambda each: each[0] != cls.__name__):
        if name[0] != "_" and name not in hidden:
            yield f"- `{shown}`" + (f"<br>{' '.join(prose(about).split())}" if about else "")


def entry(thing, module):
    node = source_of(thing)
    yield f"### {thing.__name__}" + (f", in {module}" if module != "getgo" else "")
    if not isinstance(node, ast.ClassDef):
        yield f"`{signature(node, node.name)}`"
    elif bases := [f"`{each.__name__}`" for each in thing.__bases__ if each.__name__ in getgo.__all__]:
        yield f"Subclass of {' and '.join(bases)}."
    yield prose(ast.get_docstring(node))
    if isinstance(node, ast.ClassDef) and thing not in ON_ANOTHER_PAGE:
        yield "\n".join(members(thing))


def section_of(thing):
    module = thing.__module__.removeprefix("getgo.")
    return next(
        title
        for title, homes in SECTIONS.items()
        if module.startswith(tuple(homes.split())) or thing.__name__ in homes.split()
    )


def paragraphs():
    paths = [f"getgo:{name}" for name in getgo.__all__] + [f"getgo.{each}" for each in DEEPER.split()]
    homes = {resolve_name(path): path.partition(":")[0] for path in paths}
    yield HEAD
    yield " · ".join(f"[{title}](#{title.lower().replace(' ', '-')})" for title in SECTIONS)
    for title, order in SECTIONS.items():
        yield f"## {title}"

        def place(thing, order=order):
            module = thing.__module__.removeprefix("getgo.")
            rank = next((n for n, home in enumerate(order.split()) if module.startswith(home)), 99)
            return rank, module, source_of(thing).lineno

        for thing in sorted((each for each in homes if section_of(each) == title), key=place):
            yield from entry(thing, homes[thing])


print("\n\n".join(filter(None, paragraphs())))
