"""Users' callbacks may be sync or async."""

from inspect import isawaitable
from typing import Any


async def settled(result: object) -> Any:
    """`result`, awaited if it needs to be."""
    return await result if isawaitable(result) else result
