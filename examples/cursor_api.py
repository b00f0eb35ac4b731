"""A JSON API that is paged by cursor: python examples/cursor_api.py URL"""

import sys
from dataclasses import dataclass
from typing import Any

from getgo import Context, JSONTask, Request, run


@dataclass
class Orders(JSONTask):
    url: str
    cursor: str | None = None

    def request(self) -> Request:
        return Request(self.url, params={"cursor": self.cursor})

    def handle(self, data: Any, ctx: Context) -> None:
        for order in data["orders"]:
            ctx.store(order)
        if data["next"]:
            ctx.follow(Orders(self.url, data["next"]), required=True)


if __name__ == "__main__":
    run(Orders(sys.argv[1]))
