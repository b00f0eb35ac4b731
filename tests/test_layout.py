"""Imports point one way, and the public names are the promised ones."""

import ast
import sys
import tomllib
from collections import Counter
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import getgo

ROOT = Path(__file__).parents[1]

# A module imports from its own layer and those before it. The longest prefix names its layer.
LAYERS = [
    "counts errors awaiting memo windows",
    "urls report settings installed secrets",
    "items messages",
    "dom protocols",
    "failures tasks",
    "fetch frontier",
    "discover login watch verdict",
    "engine",
    "pages.values",
    "pages.spec",
    "pages.read",
    "pages",
    "dryrun website",
    "learn testing",
    "backends",
    "workbench",
    "mcp",
    "cli __main__",
]
RANKS = {prefix: rank for rank, layer in enumerate(LAYERS) for prefix in layer.split()}


def modules():
    for folder in ("getgo", "backends"):
        for path in (ROOT / folder).rglob("*.py"):
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("getgo.")
            if name != "__init__":
                yield name.removesuffix(".__init__"), ast.parse(path.read_text())


def imports(node):
    """The modules that `node` imports when it runs; those only for type checkers do not count."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ImportFrom):
            yield from (f"{child.module}.{alias.name}" for alias in child.names)
        elif isinstance(child, ast.Import):
            yield from (alias.name for alias in child.names)
        elif not (isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"):
            yield from imports(child)


def owner(name, candidates):
    return max((each for each in candidates if f"{name}.".startswith(f"{each}.")), key=len)


def ours(names):
    return [name.removeprefix("getgo.") for name in names if name.startswith("getgo.")]


def test_no_module_imports_from_a_later_layer():
    upward = [
        (name, target)
        for name, tree in modules()
        for target in ours(imports(tree))
        if RANKS[owner(target, RANKS)] > RANKS[owner(name, RANKS)]
    ]
    assert upward == []


def test_no_modules_import_each_other():
    trees = dict(modules())
    graph = {
        name: {owner(each, trees) for each in ours(imports(tree))} - {name} for name, tree in trees.items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(trees)


def test_no_two_classes_or_functions_share_a_name():
    kinds = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
    names = Counter(node.name for _, tree in modules() for node in tree.body if isinstance(node, kinds))
    assert [name for name, times in names.items() if times > 1 and name[0] != "_"] == []


def test_the_dependencies_are_what_is_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    written = chain(project["dependencies"], *project["optional-dependencies"].values())
    declared = {canonicalize_name(Requirement(each).name) for each in written} - {project["name"]}
    tops = {name.split(".")[0] for _, tree in modules() for name in imports(tree)}
    # Two are in the library from Python 3.14, and the contract suites run under the user's pytest.
    tops -= {
        *sys.stdlib_module_names,
        "getgo",
        "backports",
        "compression",
        "annotationlib",
        "pytest",
        "pytest_asyncio",
    }
    used = {canonicalize_name(each) for top in tops for each in packages_distributions()[top]}
    assert used == declared - {"backports-zstd", "tzdata"}


def test_turbohtml_only_parses_and_decodes():
    users = {name for name, tree in modules() if any(each.startswith("turbohtml") for each in imports(tree))}
    assert {name.split(".")[0] for name in users - {"messages.bulk", "messages.encoding"}} == {"dom"}


def test_the_public_names_are_the_promised_ones():
    promised = """
        Attempt Authenticator Backend Client ConcurrentRunner Context CookieJar Crawl CrawlTotals Database
        ExactlyOnce ExtractError Failure Feed FetchError Form GetgoError Group Guarantee HTMLTask Halt
        ItemError JSONTask KeepIfNone Key Keywords Kind Link Login Model NoMatch Node Outcome Page
        PageContext ParseError Part Plugin Receipts ReceiptsExist Render Report Request Response Rules
        RunFailed Runner Scraper SelectorError SequentialRunner Settings Sitemap Skip SkipKind Skipped
        StatusError StorableTask StorageError Storer Task TextTask Ticket Tx UnexpectedPage UsageError
        Visit Website XMLTask acrawl ajax arun column content count crawl css field js json json_ld link
        load_rules microdata next_data nuxt_data opengraph param parent request run start stream xpath"""
    assert getgo.__all__ == dir(getgo) == promised.split()


def test_every_public_name_loads_and_is_declared_for_type_checkers():
    tree = ast.parse((ROOT / "getgo/__init__.py").read_text())
    declared = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}
    assert declared == set(getgo.__all__)
    assert all(getattr(getgo, name) for name in getgo.__all__)
