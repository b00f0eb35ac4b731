"""Items as bytes that a later run reads back with every type as it was.

They are pickles, but reading one builds only plain values, and items and enums of classes that the program
has defined. It imports nothing, and calls no function that the data names.
"""

import io
import pickle
import sys
import zlib
from enum import Enum
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from getgo.errors import ItemError
from getgo.items.shape import Record, Shape, classes_below, field_names
from getgo.secrets import Secrets

_PLAIN = {
    "builtins": "bool bytearray bytes complex dict float frozenset int list object set str tuple",
    "collections": "Counter OrderedDict defaultdict deque",
    "datetime": "date datetime time timedelta timezone",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "pathlib": "Path PosixPath PurePosixPath PureWindowsPath WindowsPath",
    "types": "GenericAlias",
    "typing": "Any",
    "uuid": "UUID",
    "zoneinfo": "ZoneInfo",
    __name__: "_class_named _instance _record",
}
_ALLOWED = {(module, name) for module, names in _PLAIN.items() for name in names.split()}


class Preserver:
    """Writes and reads values for one run. No secret is in what it writes."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._classes: dict[str, type] = {}
        self._shapes: dict[bytes, Shape] = {}
        self._written: dict[Shape, bytes] = {}

    def dumps(self, value: object) -> bytes:
        """Raises `ItemError` for what cannot be written."""
        try:
            return zlib.compress(self._dumps(value), 1)
        except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
            raise ItemError(str(error)) from None

    def loads(self, data: bytes) -> Any:
        """Raises `ItemError` if it is damaged, or holds a class that is not allowed or has changed."""
        try:
            return _Reader(zlib.decompress(data), self).load()
        except Exception as error:
            raise ItemError(str(error)) from None

    def _dumps(self, value: object) -> bytes:
        (_SealingWriter if self._secrets else _Writer)(file := io.BytesIO(), self).dump(value)
        return file.getvalue()

    def _class_named(self, name: str) -> type:
        if name not in self._classes:
            # The last of a name is the live one: notebooks and dataclass(slots=True) leave earlier ones.
            found = [
                cls
                for cls in classes_below(object)
                if name.startswith(f"{cls.__module__}.{cls.__qualname__}(")
            ]
            if not found or _name_of(found[-1]) != name:
                raise ItemError(f"the program has no class {name}")
            self._classes[name] = found[-1]
        return self._classes[name]

    def _record(self, shape: bytes) -> Record:
        if shape not in self._shapes:
            self._shapes[shape] = _Reader(shape, self).load()
        return Record(self._shapes[shape])


class _Writer(pickle.Pickler):
    def __init__(self, file: io.BytesIO, owner: Preserver) -> None:
        super().__init__(file, 5)
        self.owner = owner

    def reducer_override(self, value: Any) -> Any:
        if type(value) is Record:
            written = self.owner._written
            shape = written.get(value.shape) or written.setdefault(
                value.shape, self.owner._dumps(value.shape)
            )
            return _record, (shape,), None, None, iter(value.items())
        if isinstance(value, type):
            if name := _name_of(value):
                return _class_named, (name,)
            if (_module_of(value), value.__qualname__) not in _ALLOWED:
                raise TypeError(f"a {value.__name__} is neither plain data nor an item")
        elif isinstance(value, Enum):
            return type(value), (value.value,)
        elif type(value) is ZoneInfo:
            return ZoneInfo, (value.key,)
        elif hasattr(value, "__struct_fields__"):
            return _instance, (type(value), {name: getattr(value, name) for name in value.__struct_fields__})
        return NotImplemented


class _SealingWriter(_Writer):
    def persistent_id(self, value: object) -> bytes | None:
        if type(value) is str and (sealed := self.owner._secrets.seal(value)) != value:
            return sealed.encode(errors="surrogatepass")
        return None


class _Reader(pickle.Unpickler):
    def __init__(self, data: bytes, owner: Preserver) -> None:
        super().__init__(io.BytesIO(data))
        self.owner = owner

    def find_class(self, module: str, name: str) -> Any:
        if (module.partition("._")[0], name) not in _ALLOWED:
            raise ItemError(f"{module}.{name} is neither plain data nor an item")
        return (module == __name__ and getattr(self.owner, name, None)) or super().find_class(module, name)

    def persistent_load(self, sealed: bytes) -> str:
        return self.owner._secrets.unseal(sealed.decode(errors="surrogatepass"))


def _class_named(name: str) -> None:
    """Stands in a pickle for the reading `Preserver`'s method, as `_record` does."""


def _record(shape: bytes) -> None: ...


def _instance(cls: type, fields: dict[str, Any]) -> Any:
    return cls(**fields)


@lru_cache(maxsize=1024)
def _name_of(cls: Any) -> str | None:
    """For a class of items or an enum. The name changes with its fields."""
    is_own_dict = issubclass(cls, dict) and cls.__module__ not in sys.stdlib_module_names
    fields = () if issubclass(cls, Enum) or is_own_dict else field_names(cls)
    return None if fields is None else f"{cls.__module__}.{cls.__qualname__}({', '.join(fields)})"


def _module_of(cls: type) -> str:
    return cls.__module__.partition("._")[0]
