"""A redesigned site blanks no stored value and marks no row gone."""

import pytest

from getgo import RunFailed, acrawl, load_rules
from getgo.backends.changes import changes

RULES = """
[[page]]
name = "product"
key = ["url"]
fields = { url = { request = "path" }, name = "h1", offer = ".offer" }
"""


@pytest.fixture
def night(db, site, tmp_path):
    async def crawl(*bodies):
        (tmp_path / "shop.toml").write_text(RULES)
        urls = [site.page(f"/{number}", body, wait=0.15 * number) for number, body in enumerate(bodies)]
        await acrawl(load_rules(tmp_path / "shop.toml"), urls, str(db.location), track=True)

    return crawl


async def test_a_renamed_class_fails_the_run_and_blanks_nothing(db, night):
    await night("<h1>A</h1><p class=offer>1", "<h1>B</h1><p class=offer>2")
    with pytest.raises(RunFailed, match="never matched"):
        await night("<h1>A2</h1><p class=deal>1", "<h1>B</h1><p class=deal>2")
    assert await db.query("SELECT name, offer FROM product ORDER BY url") == [("A2", "1"), ("B", "2")]


@pytest.mark.parametrize("offers", [(None, "2", None), ("1", None, None), (None, None, "3")])
async def test_a_value_that_one_page_drops_becomes_null(db, night, offers):
    await night(*["<h1>A</h1><p class=offer>old"] * 3)
    await night(*("<h1>A</h1>" + (f"<p class=offer>{offer}" if offer else "") for offer in offers))
    assert await db.query("SELECT name, offer FROM product ORDER BY url") == [
        ("A", offer) for offer in offers
    ]


async def test_the_rows_behind_a_renamed_pager_are_not_gone(db, site, tmp_path):
    (tmp_path / "list.toml").write_text(
        '[[page]]\neach = "li"\nfollow = "a.next"\nkey = "name"\nfields = { name = "b" }'
    )

    async def gone_after(pager, second_page):
        site.page("/2", second_page)
        start = site.page("/", f'<li><b>A</b></li><a class={pager} href="/2">')
        await acrawl(load_rules(tmp_path / "list.toml"), start, str(db.location), track=True)
        return [each.key["name"] for each in await changes(str(db.location)) if each.kind == "gone"]

    assert await gone_after("next", "<li><b>B</b><li><b>C</b>") == []
    assert await gone_after("onward", "<li><b>B</b><li><b>C</b>") == []
    assert await gone_after("next", "<li><b>B</b>") == ["C"]
