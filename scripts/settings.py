"""Prints docs/settings.md from the code: make reference"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from os import PathLike
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from getgo import Login, Render, Settings
from getgo.pages.spec.options import Options, PageOptions

HEAD = """# Settings and rules reference

<!-- Written by `make reference`, from the code. -->

## Settings

Each is a keyword of `run` and `crawl`. One with a flag is also a key under `[settings]` in a
[rules file](rules.md); flags win. [`getgo run`](command-line.md) turns on state, progress and snapshots.
"""
WORDS = {str: "text", int: "an integer", float: "a number", bool: "true or false", Mapping: "a table"}
# What an option is in a rules file, where its Python type is wider. None keeps it to Python.
IN_RULES = {
    **dict.fromkeys(["convert", "source", "plugins", "pipelines"]),
    **dict.fromkeys(["each", "expect"], "a selector, or a table with a source"),
    **dict.fromkeys(["expired", "success"], "a selector or a status"),
    "follow": "a selector, a table with a source, or a list of these",
    "render": "true or false, or a table",
    "actions": "a list of tables",
}


def table(heads, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in [heads, ["---"] * len(heads), *rows]) + "\n"


def settings():
    for each in fields(Settings):
        flag = f"`--{each.name.replace('_', '-')}`" if each.metadata["flag"] else ""
        default = "" if each.default in (None, ()) else f"`{each.default!r}`"
        yield f"`{each.name}`", flag, default, each.metadata["about"].replace("*", r"\*")


def in_words(hint):
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        return ", or ".join(filter(None, map(in_words, arguments)))
    if origin is Literal:
        return ", ".join(f'`"{each}"`' for each in arguments)
    return {**WORDS, Sequence: "a list", Any: "any value", re.Pattern: "", PathLike: "", type(None): ""}[
        origin
    ]


def keys(title, page, schema, **besides):
    hints = get_type_hints(schema)
    special = {name: words for name, words in IN_RULES.items() if hints.get(name, bool) is not bool}
    words = {
        name: special[name] if name in special else in_words(hint)
        for name, hint in hints.items()
        if name[0] != "_"
    }
    rows = [(f"`{name}`", value) for name, value in (besides | words).items() if value]
    return f"## {title}\n\nWhat each means is in {page}.\n\n" + table(["key", "takes"], rows)


print(
    HEAD,
    table(["name", "flag", "default", "meaning"], settings()),
    keys(
        "`[[page]]`", "[Pages](pages.md#page-options)", PageOptions, name="text", fields="a table of fields"
    ),
    keys("A field", "[Pages](pages.md#fields)", Options, fields="a table of nested fields"),
    keys("`[login]`", "[Logins](sessions.md#logging-in)", Login),
    keys("`render`", "[Clients](clients.md)", Render),
    sep="\n",
    end="",
)
