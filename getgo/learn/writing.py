"""A rules file as text, laid out as a person would write it."""

from __future__ import annotations

import re
from typing import Any

from getgo.pages.values.convert import as_text


def write_rules(start: str, page: dict[str, Any], settings: dict[str, Any]) -> str:
    """The file for one `[[page]]` table. `start` is "" for a page that has no URL."""
    # Outside the pages, `${NAME}` would be read from the environment.
    escaped = re.sub(r"\$\{[A-Za-z_]\w*\}", r"$\g<0>", start)
    no_start = "# Give the start URL here, or to getgo run.\nstart = []\n"
    blocks = [_lines({"start": [escaped]}) if start else no_start]
    if settings:
        blocks.append("[settings]\n" + _lines(settings))
    options: dict[str, Any] = {key: page[key] for key in ("name", "each", "follow", "key") if key in page}
    blocks.append("[[page]]\n" + _lines(options))
    fields = {name: shortest(each) for name, each in page["fields"].items()}
    return "\n".join([*blocks, "[page.fields]\n" + _lines(fields)])


def shortest(options: dict[str, Any]) -> str | dict[str, Any]:
    """A field's options; or its selector, if that is all."""
    return options["css"] if options.keys() == {"css"} else options


def _lines(table: dict[str, Any]) -> str:
    return "".join(f"{_pair(*each)}\n" for each in table.items())


def _pair(key: str, value: Any) -> str:
    return f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else _toml_string(key)} = {toml_value(value)}"


def toml_value(value: Any) -> str:
    """A value as TOML on one line. One that tomlkit has read from a file keeps its spelling."""
    if hasattr(value, "as_string"):
        return str(value.as_string())
    if isinstance(value, dict):
        return "{ " + ", ".join(_pair(*each) for each in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return _toml_string(value) if isinstance(value, str) else as_text(value)


def _toml_string(text: str) -> str:
    """Quoted so that nothing in it can end the string, or drive a terminal."""
    if text.isprintable() and "'" not in text and ('"' in text or "\\" in text):
        return f"'{text}'"
    plain = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(each if each.isprintable() else f"\\U{ord(each):08X}" for each in plain) + '"'
