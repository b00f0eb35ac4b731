"""Puts changes into a rules file, and leaves the rest of its text as it is."""

from __future__ import annotations

from collections.abc import MutableMapping, Sequence
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from getgo.learn.mending.diagnosis import RuleChange
from getgo.learn.writing import shortest, toml_value
from getgo.pages.spec.options import SOURCES


def edited_rules(text: str, changes: Sequence[RuleChange]) -> str:
    """The text of a rules file with these changes."""
    body = text.removeprefix("\ufeff")
    document = tomlkit.parse(body)
    for change in changes:
        holder: Any = document["page"][change.page]
        *steps, last = change.path
        if steps == ["follow"] and not isinstance(holder["follow"], list):
            if last == 0:
                steps, last = [], "follow"
            else:
                holder["follow"] = [holder["follow"]]
        for step in steps:
            holder = holder[step]
        if isinstance(last, int) and last >= len(holder):
            holder.append(_item(shortest(change.options)))
        elif isinstance(table := holder[last], MutableMapping):
            _update(table, change.options, holder, last)
        else:
            holder[last] = _item(shortest(change.options))
    return text[: len(text) - len(body)] + tomlkit.dumps(document)


def _update(table: Any, options: dict[str, Any], holder: Any, key: str | int) -> None:
    """The other keys keep their spelling. A default, for one, has been converted since it was read."""
    kept = {name: each for name, each in table.items() if name in ("fields", "default", "map")}
    options = {name: kept.pop(name, each) for name, each in options.items()} | kept
    if not isinstance(table, InlineTable):
        for name in table.keys() - options.keys():
            del table[name]
        table.update({name: _item(each) for name, each in options.items() if table.get(name) != each})
        return
    ordered = [name for name in options if name not in table and name in SOURCES]
    ordered += [name for name in (*table, *options) if name in options]
    holder[key] = _item(
        {name: table.item(name) if table.get(name) == options[name] else options[name] for name in ordered}
    )


def _item(value: Any) -> Any:
    """A value for tomlkit, spelt as `learn` would write it."""
    return tomlkit.value(toml_value(value))
