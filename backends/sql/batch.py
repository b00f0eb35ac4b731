"""Items that wait to be written, as rows of plain values grouped by table."""

from __future__ import annotations

from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from reprlib import repr as brief
from typing import Any, NamedTuple

from getgo.backends.sql.values import SCALARS, Json, convert, value_kind
from getgo.errors import ItemError
from getgo.items.encode import scalar, to_json
from getgo.items.shape import Shape, fields_of, label_of, shape_for

Row = dict[str, Any]
"""A field that is absent, unlike one that is None, leaves its column as it is."""

_SCALARS = frozenset(SCALARS)


class RowField(NamedTuple):
    place: str
    """What errors call it, such as `Product.price`."""
    kind: type | None


@dataclass
class RowGroup:
    """Rows for one table, in the order they came."""

    table: str
    key: tuple[str, ...]
    label: str
    deleting: bool
    fields: dict[str, RowField] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)


class Batch:
    """Stores and deletes, in phases: each change from one to the other starts a new phase."""

    def __init__(self) -> None:
        self.phases: list[dict[tuple[str, tuple[str, ...]], RowGroup]] = []
        self.size = 0
        """Roughly how many bytes the rows take."""
        self._deleting: bool | None = None

    def groups(self) -> list[RowGroup]:
        return [group for phase in self.phases for group in phase.values()]

    def add(self, item: Any, deleting: bool = False) -> None:
        """Take the item's values as they are now. Raises `ItemError`, and then holds nothing of it."""
        shape = shape_for(item)
        kinds = _kinds(shape)
        row = _key_of(item, shape) if deleting else dict(fields_of(item))
        if not row:
            raise ItemError(f"this {label_of(item)} has no fields, so it cannot be a row")
        for name in shape.unread:
            # A class of the user's own is named by its value. An alias, which can hold marks, is not.
            if type(row.get(name)) in _SCALARS:
                raise ItemError(
                    f"{label_of(item)}.{name}: its annotation cannot be read, so it may hide a Key. Write "
                    "Annotated[T, Key], or define what it names in the module, outside TYPE_CHECKING."
                )
        size = 100 * len(row)
        for name, value in row.items():
            cls = type(value)
            if value is None:
                continue
            if cls not in _SCALARS or kinds.get(name, cls) is not cls or (cls is str and not value.isascii()):
                value = row[name] = _checked(value, kinds.get(name), f"{label_of(item)}.{name}")
            if isinstance(value, (str, bytes)):
                size += len(value)

        for name in shape.key:
            if type(value := row.get(name)) is Decimal and value.is_finite():
                row[name] = _without_last_zeros(value)

        if deleting is not self._deleting:
            self._deleting = deleting
            self.phases.append({})
        phase = self.phases[-1]
        group = phase.get((shape.table, shape.key)) or RowGroup(
            shape.table, shape.key, label_of(item), deleting
        )
        if not row.keys() <= group.fields.keys():
            label = label_of(item)
            names = [name for name in (*row, *shape.key) if name not in group.fields]
            group.fields |= {
                _named(name, label): RowField(f"{label}.{name}", kinds.get(name)) for name in names
            }
            phase[shape.table, shape.key] = group
        for name in shape.keep:
            if row.get(name) is None:
                row.pop(name, None)
        group.rows.append(row)
        self.size += size


@lru_cache(maxsize=1024)
def _kinds(shape: Shape) -> dict[str, type]:
    return {name: kind for name, hint in shape.columns.items() if (kind := value_kind(hint))}


def _key_of(item: Any, shape: Shape) -> Row:
    if not shape.key:
        raise ItemError(f"cannot delete a {label_of(item)}: it has no key. Mark one with Annotated[T, Key].")
    fields = fields_of(item)
    return {name: fields.get(name) for name in shape.key}


def _without_last_zeros(number: Decimal) -> Decimal:
    """1.50 and 1.5 are one key, so they get one spelling."""
    whole, point, fraction = str(number).partition(".")
    return number if "E" in fraction else Decimal(whole + point + fraction.rstrip("0"))


def _named(name: object, label: str) -> str:
    if not isinstance(name, str) or not name or any(c == "\0" or "\ud800" <= c <= "\udfff" for c in name):
        raise ItemError(f"{label} has a field called {brief(name)}, which cannot name a column")
    return name


def _checked(value: Any, kind: type | None, place: str) -> Any:
    """`value` as one of the kinds, and as `kind` if the field declares one."""
    if type(value) not in _SCALARS:
        value = scalar(value)
    if value is None:
        return None
    plain = value if type(value) in _SCALARS and kind is not Json else Json(to_json(value, place).decode())
    if type(plain) is str:
        try:
            plain.encode()
        except UnicodeError:
            to_json(plain, place)  # Raises the error that every backend gives for half a character.
    if kind is None or type(plain) is kind:
        return plain
    try:
        if kind is str or isinstance(plain, str):
            raise ValueError
        return convert(plain, kind)
    except ValueError:
        raise ItemError(
            f"{place} is declared {kind.__name__}, which cannot hold {brief(value)}. "
            "Convert the value, or change the annotation."
        ) from None
