"""A task as bytes: the name of its class and its typed fields. Reading one runs no code that it names."""

from contextlib import suppress
from functools import cache
from typing import Any, get_type_hints

import msgspec

from getgo.errors import UsageError
from getgo.items.hints import annotation_of
from getgo.items.shape import classes_below
from getgo.protocols import AnyTask
from getgo.tasks import Kind, is_task

_AS_THEY_ARE = frozenset({str, int, bool, type(None)})


class Codec:
    """Names the task classes of one crawl, and packs and unpacks their instances."""

    def __init__(self) -> None:
        self._names: dict[type, str] = {}
        self._classes: dict[str, type] = {}

    def name_of(self, cls: type) -> str:
        """A name that no other class in this crawl has."""
        if (name := self._names.get(cls)) is None:
            name = _full_name(cls)
            if self._classes.setdefault(name, cls) is not cls:
                name += f"#{len(self._names)}"
            self._names[cls] = name
        return name

    def pack(self, task: AnyTask) -> bytes:
        """Raises `UsageError`, naming the field, for a task that `unpack` would not bring back the same."""
        return msgspec.json.encode(self._flatten(task))

    def unpack(self, packed: bytes) -> AnyTask:
        """Raises `UsageError` if the program no longer has the task's class."""
        return self._rebuild(*msgspec.json.decode(packed))

    def _flatten(self, task: object) -> tuple[str, dict[str, Any]]:
        cls = type(task)
        return self._durable_name(cls), {
            name: value if type(value) in _AS_THEY_ARE else self._tagged(cls, name, value)
            for name, value in fields_of_task(task).items()
        }

    def _durable_name(self, cls: type) -> str:
        if "#" in (name := self.name_of(cls)):
            raise UsageError(f"two task classes are named {_full_name(cls)}; state and workers need one")
        return name

    def _tagged(self, cls: type, name: str, value: Any) -> tuple[str, Any]:
        if isinstance(value, type) and issubclass(value, Kind):
            return "class", self._durable_name(value)
        if isinstance(value, Kind):
            return "task", self._flatten(value)
        if type(value) is tuple and value and all(map(is_task, value)):
            return "tasks", [self._tagged(cls, name, each) for each in value]
        with suppress(TypeError, ValueError, NameError, msgspec.MsgspecError):
            text = msgspec.json.encode(value)
            if _decoder(cls, name).decode(text) == value:
                return "typed", text.decode()
        raise UsageError(
            f"{cls.__name__}.{name}: a {type(value).__name__} cannot be kept in state or sent to a worker as "
            "it is. Annotate the field with its type and give it plain data, or pass the object in deps."
        )

    def _rebuild(self, name: str, fields: dict[str, Any]) -> AnyTask:
        cls = self._class_named(name)
        task: AnyTask = object.__new__(cls)
        for field, value in fields.items():
            object.__setattr__(task, field, self._untag(cls, field, *value) if type(value) is list else value)
        return task

    def _untag(self, cls: type, field: str, tag: str, value: Any) -> object:
        match tag:
            case "class":
                return self._class_named(value)
            case "task":
                return self._rebuild(*value)
            case "tasks":
                return tuple(self._untag(cls, field, *each) for each in value)
        return _decoder(cls, field).decode(value)

    def _class_named(self, name: str) -> type:
        if name not in self._classes:
            # The last of a name is the live one: notebooks and dataclass(slots=True) leave earlier ones.
            found = [cls for cls in classes_below(Kind) if _full_name(cls) == name]
            if not found:
                raise UsageError(f"the crawl's state holds a {name} task, which this program does not define")
            self.name_of(found[-1])
        return self._classes[name]


def fields_of_task(task: object) -> dict[str, Any]:
    """The attributes of an instance, whether in its dict or in slots."""
    state: Any = object.__getstate__(task)
    return (state[0] or {}) | state[1] if type(state) is tuple else state or {}


def _full_name(cls: type) -> str:
    return vars(cls).get("__stored_as__") or f"{cls.__module__}.{cls.__qualname__}"


@cache
def _decoder(cls: Any, field: str) -> msgspec.json.Decoder[Any]:
    """By the field's annotation, or else by that of the parameter of its name."""
    if (annotation := annotation_of(cls, field)) is Any:
        annotation = get_type_hints(cls.__init__).get(field, Any)
    return msgspec.json.Decoder(annotation)
