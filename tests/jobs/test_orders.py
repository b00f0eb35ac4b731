from datetime import datetime
from urllib.parse import parse_qsl

import openpyxl
import pytest
from aiohttp import web

FORM = '<form method=post><input type=hidden name=csrf value="{}"><input name=user><input name=password>'
PAGES, PAGES_PER_SESSION = 6, 3


@pytest.fixture
def sessions(site):
    """Serves a login and 60 orders. Gives the pages that each session has left."""
    left = {}

    def login(request):
        token = f"token-{len(left)}"
        if dict(parse_qsl(site.hits[-1].body.decode())) != {
            "csrf": token,
            "user": "ann",
            "password": "s3 &cret",
        }:
            return FORM.format(token)
        left[token] = PAGES_PER_SESSION
        return web.Response(text="Welcome", headers={"Set-Cookie": f"session={token}"})

    def orders(request):
        if not left.get(session := request.cookies.get("session")):
            return web.Response(status=302, headers={"Location": "/login"})
        left[session] -= 1
        page = int(request.query.get("cursor", "c+0").removeprefix("c+"))
        listed = [
            {"number": f"{number:04}", "placed": "2026-03-14", "customer": {"name": "=Zoë"}, "total": "19.90"}
            for number in range(10 * page, 10 * page + 10)
        ]
        return web.json_response({"orders": listed, "next": f"c+{page + 1}" if page + 1 < PAGES else None})

    site.route("/login", login)
    site.route("/api/orders", orders)
    return left


@pytest.mark.parametrize(
    "job", ["python examples/orders.py", "getgo run examples/orders.toml -o orders.xlsx"]
)
def test_a_session_that_ends_half_way_loses_no_row_of_the_workbook(job, site, sessions, sh, tmp_path):
    sh(job, SHOP=site.origin, SHOP_USER="ann", SHOP_PASSWORD="s3 &cret")
    sheet = openpyxl.load_workbook(tmp_path / "orders.xlsx").active
    assert list(sheet.values) == [
        ("number", "placed", "customer", "total"),
        *((f"{number:04}", datetime(2026, 3, 14), "=Zoë", 19.9) for number in range(60)),
    ]
    assert [cell.data_type for cell in sheet[2]] == ["s", "d", "s", "n"]
    assert list(sessions.values()) == [0, 0]
