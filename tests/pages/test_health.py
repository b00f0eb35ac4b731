import gc

import pytest

from getgo import Page, Part, RunFailed, crawl, css

SHOP = """
    [[page]]
    name = "book"
    each = "div.book"
    {extra}
    [page.fields]
    title = "h3"
    price = {price}
"""


@pytest.fixture
def shop(site, rules, kept):
    def run(html, price='".price"', extra="", **settings):
        try:
            return crawl(rules(SHOP.format(price=price, extra=extra)), site.page("/", html), kept, **settings)
        except RunFailed as failed:
            return failed.report

    return run


def test_the_report_gives_each_fields_fill_rate_and_keeps_the_tally_for_the_user(shop, kept):
    report = shop("<div class=book><h3>A</h3><i class=price>1</i></div><div class=book><h3>B</h3></div>")
    assert (report.ok, report.warnings, report.tally) == (True, [], {})
    assert report.fill_rates == {"book.title": 1, "book.price": 0.5}
    assert kept[1] == {"title": "B", "price": None}


def test_a_renamed_record_fails_the_run_and_names_the_selector_and_the_new_class(shop, site):
    (problem,) = shop("<div class=book-card><h3>A</h3></div>").problems
    assert problem.startswith(f'book each: "div.book" never matched in 1 try, as on {site.url()}.')
    assert ".book-card" in problem


def test_a_field_that_never_matches_fails_the_run(shop):
    (problem,) = shop("<div class=book><h3>A</h3><i class=prices>1</i></div>").problems
    assert problem.startswith('book.price: ".price" never matched') and ".prices" in problem


@pytest.mark.parametrize("option", ["required = false", 'default = "0"'])
def test_an_optional_field_that_never_matches_only_warns(shop, option):
    report = shop("<div class=book><h3>A</h3></div>", f'{{ css = ".price", {option} }}')
    assert report.ok and '".price" never matched' in report.warnings[0]


def test_a_required_field_fails_its_page(shop, kept):
    html = "<div class=book><h3>A</h3><i class=price>1</i></div><div class=book><h3>B</h3></div>"
    assert (shop(html, '{ css = ".price", required = true }').causes, kept) == ({"no match": 1}, [])


@pytest.mark.parametrize(
    "price", ['".price"', '{ css = ".price", type = "decimal" }', '{ css = ".price", list = true }']
)
def test_an_element_that_a_script_would_have_filled_is_no_match(shop, price):
    (problem,) = shop("<div class=book><h3>A</h3><i class=price></i></div>", price).problems
    assert "The element is there" in problem


def test_links_that_no_page_matches_are_pointed_out(shop, site):
    html = "<div class=book><h3>A</h3><i class=price>1</i></div><a href=/page/2></a>"
    (warning,) = shop(html, extra='follow = "a"\nurl = ["/", "/pages/{n}"]').warnings
    assert warning.endswith(f"which links to {site.url('/page/2')}")


def test_a_miss_does_not_keep_its_page_in_memory_until_the_next_collection(shop):
    gc.collect()
    gc.disable()
    try:
        shop("<div class=book><h3>A</h3></div><div class=book><h3>B</h3><i class=price>1</i></div>")
        assert not any(type(each) is Part for each in gc.get_objects())
    finally:
        gc.enable()


def test_expect_fails_a_block_page(shop):
    report = shop("<h1>Are you human?</h1>", extra='expect = "#catalogue"')
    assert report.causes == {"unexpected page": 1} and '"#catalogue"' in report.failures[0].message


def test_min_items_fails_a_short_run(shop):
    assert not shop("<div class=book><h3>A</h3><i class=price>1</i></div>", min_items=2).ok


def test_a_follow_selector_that_never_matches_warns(shop):
    report = shop("<div class=book><h3>A</h3><i class=price>1</i></div>", extra='follow = "li.next a"')
    assert report.ok and report.warnings[0].startswith('book follow: "li.next a" never matched')


def test_a_crawl_that_reaches_no_page_with_fields_fails(site, kept):
    class Index(Page, url="/", follow="a"):
        pass

    class Book(Page, url="/book/{id}"):
        title: str = css("h1")

    with pytest.raises(RunFailed, match=r"Book: no page of this kind was reached.*/book/\{id\}"):
        crawl([Index, Book], site.page("/", '<a href="/books/1">moved</a>'), kept)


def test_in_python_a_list_must_match_once_unless_it_is_optional(site, kept):
    class Post(Page):
        tags: list[str] = css(".tag")
        notes: list[str] | None = css(".note")

    with pytest.raises(RunFailed) as caught:
        crawl(Post, site.page("/"), kept)
    report = caught.value.report
    assert [each.split(":")[0] for each in report.problems + report.warnings] == ["Post.tags", "Post.notes"]


def test_a_resumed_crawl_is_judged_over_all_its_runs(site, rules, tmp_path):
    site.page("/", "<div class=book><h3>A</h3><i class=price>1</i></div><a href=/2></a>")
    site.page("/2", "<div class=book><h3>B</h3></div>")
    loaded, out = rules(SHOP.format(price='".price"', extra='follow = "a"')), tmp_path / "out.db"
    crawl(loaded, site.url(), out, state=out, max_pages=1)
    assert crawl(loaded, site.url(), out, state=out).fill_rates["book.price"] == 0.5


def test_a_miss_in_a_worker_process_is_explained(shop):
    assert ".book-card" in shop("<div class=book-card></div>", workers=2).problems[0]


def test_an_empty_key_fails_its_page_rather_than_merging_rows(site, kept):
    class Offer(Page, each="li", key="sku"):
        sku: str = css("b")

    with pytest.raises(RunFailed, match=r"Offer\.sku: the key is empty"):
        crawl(Offer, site.page("/", "<li><b>a</b><li><b></b><li><b></b>"), kept)
    assert kept == []


def test_a_script_outside_the_record_is_explained(site, rules, kept):
    loaded = rules('[[page]]\neach = "li"\nfields = { n = { js = "n" } }')
    with pytest.raises(RunFailed, match="what is inside the record"):
        crawl(loaded, site.page("/", "<script>var n = 1</script><li>a"), kept)
