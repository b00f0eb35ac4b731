"""From values that refer to each other to plain JSON-like data, of a bounded size."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from getgo.errors import ExtractError

_ALWAYS_ALLOWED = 250_000
_FOR_EACH_CHARACTER = 2
_TEXT_PER_VALUE = 50


class Allowance:
    """How many values a source of `size` characters may stand for. A long text counts as several."""

    def __init__(self, size: int) -> None:
        self._most = self.left = _ALWAYS_ALLOWED + _FOR_EACH_CHARACTER * size

    def spend(self, value: object, times: int = 1) -> None:
        """Count `value` without its members. Raises `OverflowError`."""
        self.left -= abs(times)
        if isinstance(value, str):
            self.left -= len(value) // _TEXT_PER_VALUE
        elif isinstance(value, dict):
            self.left -= sum(map(len, value)) // _TEXT_PER_VALUE
        elif isinstance(value, int):
            self.left -= value.bit_length() // _TEXT_PER_VALUE
        if self.left < 0:
            raise OverflowError(f"its references stand for more than {self._most:,} values")


def unfold(root: Any, follow: Callable[[Any], Any], allowance: Allowance) -> Any:
    """Plain data, in which a value inside itself is None. A shared value counts in each of its places.

    `follow` turns a reference into a scalar, or a list or dict of references: the same one each time.
    """
    inside: set[int] = set()
    # What has no circle in it is the same everywhere, so a vast payload is refused without being built.
    done: dict[int, tuple[Any, int, Any]] = {}
    circles = 0

    def copy(reference: Any) -> Any:
        nonlocal circles
        value = follow(reference)
        allowance.spend(value)
        if not isinstance(value, list | dict):
            return value
        if id(value) in done:
            tree, cost, _ = done[id(value)]
            allowance.spend(None, times=cost)
            return tree
        if id(value) in inside:
            circles += 1
            return None
        inside.add(id(value))
        left, circles_before = allowance.left, circles
        tree = [*map(copy, value)] if isinstance(value, list) else {k: copy(v) for k, v in value.items()}
        inside.remove(id(value))
        if circles == circles_before:
            # The value is kept so that no other takes its id.
            done[id(value)] = (tree, left - allowance.left, value)
        return tree

    return copy(root)


def as_mapping(pairs: list[Any], follow: Callable[[Any], Any]) -> dict[str, Any] | None:
    """A JavaScript Map as a dict; None if a key is no text or whole number, or two would become one."""
    keys = [follow(key) for key, _ in pairs]
    if not all(type(key) in (str, int) for key in keys):
        return None
    mapping = {str(key): value for key, (_, value) in zip(keys, pairs, strict=True)}
    return mapping if len(mapping) == len(pairs) else None


@contextmanager
def reading(what: str, page: str) -> Iterator[None]:
    """Raises `ExtractError` for whatever a malformed payload does to its reader."""
    try:
        yield
    except RecursionError:
        raise ExtractError(f"{what} on {page} cannot be read: it is nested too deeply") from None
    except (ValueError, ArithmeticError) as error:
        raise ExtractError(f"{what} on {page} cannot be read: {str(error)[:200]}") from None
    except (LookupError, TypeError) as error:
        raise ExtractError(f"{what} on {page} cannot be read: a value is missing or misshapen") from error
