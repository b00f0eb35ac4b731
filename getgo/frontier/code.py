"""What a handler looks for, as far as its code shows: the texts in it, which hold its selectors."""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from itertools import filterfalse
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from getgo.frontier.codec import fields_of_task
from getgo.protocols import AnyTask
from getgo.tasks import is_task, members


def digest_of_tasks(tasks: Iterable[AnyTask]) -> str | None:
    """Stands for the selectors of these tasks and of those that they lead to. None if they show none."""
    one_of_each = {type(member): member for task in tasks for member in members(task)}
    named = [value for task in one_of_each.values() for value in fields_of_task(task).values()]
    texts = texts_in(*one_of_each, *(each for each in named if isinstance(each, type) and is_task(each)))
    return blake2b(ascii(texts).encode(), digest_size=8).hexdigest() if texts else None


def texts_in(*roots: object) -> list[str]:
    """The string literals in functions and classes, and in those of their own modules that they name.

    Unlike byte code, these are the same in every version of Python, and survive a change of layout.
    """
    texts: set[str] = set()
    seen, unread = set[int](), list(roots)
    while unread:
        each = unread.pop()
        if not isinstance(each, type | FunctionType) or id(each) in seen or _is_ours(each):
            continue
        seen.add(id(each))
        if isinstance(each, type):
            unread += [*each.__bases__, *(value for name, value in vars(each).items() if name[:2] != "__")]
            continue
        for code in _codes(each.__code__):
            texts.update(text for text in code.co_consts if type(text) is str and text != each.__doc__)
            named = (each.__globals__.get(name) for name in code.co_names)
            unread += [
                one for one in named if is_task(one) or getattr(one, "__module__", "") == each.__module__
            ]
    return sorted(texts)


@lru_cache(maxsize=1024)
def sources_of(thing: Any) -> str:
    """A digest of the user's files that define a function, or a class and its bases."""
    owners = [each for each in getattr(thing, "__mro__", [thing]) if getattr(each, "__module__", None)]
    digest = blake2b(digest_size=8)
    for owner in filterfalse(_is_ours, owners):
        with suppress(OSError, TypeError):
            digest.update(Path(inspect.getfile(owner)).read_bytes())
    return digest.hexdigest()


def _is_ours(thing: type | FunctionType) -> bool:
    return thing.__module__.partition(".")[0] in ("getgo", "builtins", "abc", "typing")


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)
