"""A field that stops matching everywhere keeps its stored values; one that a product drops is nulled."""

import pytest

from getgo import RunFailed, acrawl, load_rules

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
