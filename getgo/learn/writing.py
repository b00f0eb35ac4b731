"""A rules file as text, laid out as a person would write it."""

from __future__ import annotations

import re
from typing import Any


def write_rules(start: str, page: dict[str, Any], settings: dict[str, Any]) -> str:
    """The file for one `[[page]]` table. `start` is "" for a page that has no URL."""
    # Outside the pages, `${NAME}` would be read from the environment.
    escaped = re.sub(r"\$\{[A-Za-z_]\w*\}", r"$\g<0>", start)
    blocks = [
        _pairs({"start": [escaped]}) if start else "# Give the start URL here, or to getgo run.\nstart = []\n"
    ]
    if settings:
        blocks.append("[settings]\n" + _pairs(settings))
    blocks.append(
        "[[page]]\n" + _pairs({key: page[key] for key in ("name", "each", "follow", "key") if key in page})
    )
    fields = {name: each["css"] if each.keys() == {"css"} else each for name, each in page["fields"].items()}
    return "\n".join([*blocks, "[page.fields]\n" + _pairs(fields)])


def _pairs(table: dict[str, Any]) -> str:
    return "".join(f"{_pair(*each)}\n" for each in table.items())


def _pair(key: str, value: Any) -> str:
    return f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else _string(key)} = {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_pair(*each) for each in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    return str(value).lower() if isinstance(value, bool) else _string(value)


def _string(text: str) -> str:
    """Quoted so that nothing in it can end the string, or drive a terminal."""
    if text.isprintable() and "'" not in text and ('"' in text or "\\" in text):
        return f"'{text}'"
    plain = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(each if each.isprintable() else f"\\U{ord(each):08X}" for each in plain) + '"'
