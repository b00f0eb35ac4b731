"""Particular bad nights, on every output and in every way that a crawl can be run."""

import subprocess
import sys
from pathlib import Path
from random import Random

import pytest
from loopback import eventually
from nights import changes as night
from nights.shop import Shop

from getgo import Page, RunFailed, crawl, css, run, start
from getgo.backends.postgres import PostgresTx
from getgo.verdict.sequences import page_after, place_of_page


def page_seven(answer):
    return lambda shop: night.spoil_pages(shop, answer, [7], products=False)


def products(which, answer=night.off_frame_wall):
    return lambda shop: night.spoil_pages(shop, answer, which, products=True)


BAD = {
    "404": ("chain", page_seven(night.missing), "broke off at http.*7"),
    "challenge": ("chain", page_seven(night.framed_challenge), "unexpected page.*7.* has a new iframe"),
    "empty": ("chain", page_seven(night.blank), "unexpected page.*7.* it is blank"),
    "maintenance": ("chain", page_seven(night.to_maintenance), "120 rows, and the last good run had 400"),
    "page 1": ("chain", page_seven(night.to_page_one), "broke off at http.*7"),
    "row class": ("chain", page_seven(night.new_row_class), r"has \w+\.tile in place of \w+\.\w+-row"),
    "next class": ("chain", night.new_next_class, "20 rows, .* No link led on from http.*1"),
    "robots": ("chain", night.robots_bars_all, "20 rows, and the last good run had 400"),
    "error object": ("api", page_seven(night.error_object), "unexpected page.*7.* in place of items"),
    "199 walls": ("products", products(range(1, 200)), r"unexpected page \(199\)"),
    "five walls": ("products", products(range(50, 55), night.framed_notice), "unexpected page"),
    "price class": ("products", night.new_price_class, "price: 50% of rows have a value, .* 100% had"),
    "placeholder": ("products", night.placeholder_prices, "100% of rows have the one value '0.00'"),
}


def shop_of(shape):
    shop = Shop(Random(1), shape, pages=10 if shape == "products" else 20, size=20)
    shop.always_next = False
    return shop


def check(crawls, change, told, **settings):
    assert crawls.crawl(**settings).ok
    before, shop = crawls.stored(), crawls.shop
    change(shop)
    with pytest.raises(RunFailed, match=told):
        report = crawls.crawl(**settings)
        assert not report.ok
        raise RunFailed(report)
    assert (crawls.stored(), crawls.gone()) == (before, set())
    shop.fault, shop.robots, shop.names = lambda *_: None, "", dict(shop.selectors)
    assert crawls.crawl(**settings).ok and crawls.is_true()


@pytest.mark.parametrize("case", BAD)
@pytest.mark.parametrize(("rules", "output"), [(False, "out.db"), (True, "out.csv")])
def test_a_bad_night_fails_says_where_and_leaves_the_data(nights, case, rules, output):
    shape, change, told = BAD[case]
    check(nights(shop_of(shape), rules=rules, output=output, state=rules), change, told)


@pytest.mark.parametrize("case", ["404", "price class", "placeholder"])
@pytest.mark.parametrize("way", ["no state", "state", "redis", "workers"])
def test_so_it_does_in_postgres(request, nights, dsn, case, way):
    shape, change, told = BAD[case]
    settings = {"state": request.getfixturevalue("redis_url")} if way == "redis" else {}
    crawls = nights(
        shop_of(shape), rules=False, output=dsn, state=way == "state", workers=1 + (way == "workers")
    )
    check(crawls, change, told, **settings)


@pytest.mark.parametrize("case", ["404", "price class", "placeholder"])
@pytest.mark.parametrize("output", ["out.db", "out.jsonl"])
def test_a_crawl_is_judged_whole_however_many_runs_it_takes(nights, case, output):
    shape, change, told = BAD[case]
    crawls = nights(shop_of(shape), rules=True, output=output, state=True)
    one_run = crawls.crawl

    def in_parts():
        while (report := one_run(max_pages=60 if shape == "products" else 4)).pending:
            assert report.ok
        return report

    crawls.crawl = in_parts
    check(crawls, change, told)


def test_machines_share_one_verdict(nights, dsn):
    crawls = nights(shop := shop_of("products"), rules=False, output=dsn, state=True)

    def together():
        machines = [
            start(shop.tasks(crawls.starts), dsn, **crawls.settings | {"per_host": 2}) for _ in range(2)
        ]
        eventually(lambda: all(each.report.crawl or each.report.done for each in machines))
        reports = []
        for each in machines:
            try:
                reports.append(each.wait())
            except RunFailed as failed:
                reports.append(failed.report)
        assert reports[0].ok == reports[1].ok
        return reports[0]

    crawls.crawl = together
    # A machine may not have the very last counts of the other.
    check(crawls, night.new_price_class, r"price: [3-6]\d% of rows have a value, .* 100% had")


def test_an_error_object_fails_a_first_night_too(nights):
    page_seven(night.error_object)(shop := shop_of("api"))
    assert nights(shop, rules=False, output="out.csv").crawl().causes == {"unexpected page": 1}


@pytest.mark.parametrize("number", [7, 20])
def test_a_first_night_fails_on_a_missing_page_unless_it_is_the_last(nights, number):
    night.spoil_pages(shop := shop_of("chain"), night.missing, [number], products=False)
    assert nights(shop, rules=False, output="out.csv").crawl().ok == (number == 20)


@pytest.mark.parametrize("output", ["out.db", "out.csv"])
def test_a_loss_is_accepted_once_with_or_without_fetching_again(nights, site, output):
    crawls = nights(shop := shop_of("chain"), rules=True, output=output, state=True)
    crawls.crawl()
    shop.goods = {number: good | {"price": "5.00"} for number, good in shop.goods.items() if number < 100}
    shop.linked_pages = shop.pages
    assert "--max-loss 1" in crawls.crawl().problems[-1]
    site.hits.clear()
    assert crawls.crawl(max_loss=1, retry_failed=True).ok and crawls.is_true() and not site.hits
    assert crawls.crawl().ok


def test_a_page_that_is_right_after_all_is_accepted_once(nights):
    crawls = nights(shop := shop_of("products"), rules=False, output="out.csv")
    crawls.crawl()
    products([3], night.framed_challenge)(shop)
    assert [crawls.crawl(**each).ok for each in ({}, {"check_pages": False}, {})] == [False, True, True]


@pytest.mark.parametrize("where", ["state", "baseline", "tx"])
def test_any_output_is_judged(request, nights, tmp_path, where):
    crawls = nights(shop := shop_of("chain"), rules=False, output="unused.csv")
    to = (lambda: PostgresTx(request.getfixturevalue("dsn"))) if where == "tx" else list
    settings = {"deps": shop} | ({} if where == "tx" else {where: tmp_path / "kept"})
    run(shop.tasks(crawls.starts), to(), **settings)
    night.new_next_class(shop)
    with pytest.raises(RunFailed, match="20 rows, and the last good run had 400"):
        run(shop.tasks(crawls.starts), to(), **settings)


def test_a_role_that_may_not_create_tables_runs_without_state(nights, dsn, tmp_path):
    owner = nights(shop := shop_of("chain"), rules=False, output=dsn, track=False)
    owner.crawl(baseline=tmp_path / "the owner's")
    role = dsn.rpartition("/")[2]
    owner.query("REVOKE CREATE ON SCHEMA public FROM public")  # The default from PostgreSQL 15.
    for statement in (f"CREATE ROLE {role} LOGIN", f"GRANT SELECT, INSERT, UPDATE ON good TO {role}"):
        owner.query(statement)
    shop.goods[1]["price"] = ""
    report = nights(shop, rules=False, output=dsn.replace("postgres@", f"{role}@"), track=False).crawl()
    assert report.ok and owner.stored() == shop.rows() and "--baseline" in report.warnings[0]


@pytest.mark.parametrize("output", [["-o", "out.csv"], []])
def test_the_command_exits_1_and_speaks_even_when_quiet(nights, tmp_path, output):
    crawls = nights(shop := shop_of("chain"), rules=True, output="unused.csv")
    command = [sys.executable, "-m", "getgo", "run", crawls.rules, *crawls.starts, "-q", *output]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
    night.new_next_class(shop)
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 1 and "20 rows, and the last good run had 400" in ran.stderr


@pytest.mark.parametrize("has_baseline", [True, False])
def test_a_redesign_does_not_empty_the_file(nights, has_baseline):
    crawls = nights(shop := shop_of("chain"), rules=False, output="out.csv")
    crawls.crawl()
    if not has_baseline:
        Path(crawls.to).with_name(".out.csv.baseline").unlink()
    shop.names["row"] = "tile"
    assert not crawls.crawl().ok and crawls.stored() == shop.rows()


def test_a_row_that_is_listed_twice_keeps_no_other_from_being_gone(nights):
    crawls = nights(shop := shop_of("chain"), rules=True, output="out.db", state=True)
    shop.fault = lambda shop, path, number, page: page + page
    crawls.crawl()
    del shop.goods[7]
    assert crawls.crawl().ok and crawls.gone() == {"7"}


def test_a_damaged_baseline_is_not_taken_for_none(nights):
    crawls = nights(shop_of("chain"), rules=False, output="out.csv")
    crawls.crawl()
    Path(crawls.to).with_name(".out.csv.baseline").write_text("{")
    assert "baseline is damaged" in crawls.crawl().problems[0] and crawls.is_true()
    assert crawls.crawl(max_loss=1).ok and crawls.crawl().ok


def test_copies_of_page_one_do_not_make_up_for_the_rows_that_they_hide(nights):
    def change(shop):
        night.spoil_pages(shop, night.copy_of_page_one, range(3, 21), products=False)

    check(nights(shop_of("pager"), rules=False, output="out.csv"), change, "a copy of another")


def test_a_last_page_of_one_row_shows_the_gap_before_it(nights):
    def change(shop):
        night.spoil_pages(shop, night.missing, [19], products=False)

    shop = shop_of("pager")
    shop.goods = dict(list(shop.goods.items())[:381])
    check(nights(shop, rules=False, output="out.csv"), change, "One before the last is missing")


@pytest.mark.parametrize("rules", [False, True])
def test_a_repeat_of_the_start_page_is_not_taken_for_the_empty_page_that_ends_a_list(nights, rules):
    def change(shop):
        night.spoil_pages(shop, night.copy_of_page_one, [19], products=False)

    shop = shop_of("api")
    shop.always_next = True
    check(nights(shop, rules=rules, output="out.csv"), change, "a copy of another|repeats the first")


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (night.new_row_class, r"unexpected page.* has \w+\.tile in place of"),
        (night.some_rows_in_a_new_class, r"6 of its 20 entries were not read, and it has \w+\.tile"),
        (night.only_the_pager, "One before the last is missing, empty"),
        (night.copy_of_page_one, "a copy of another"),
    ],
)
@pytest.mark.parametrize("rules", [False, True])
def test_a_list_that_gives_only_links_is_judged_by_them(nights, answer, told, rules):
    shop = Shop(Random(1), "chain to products", pages=11, size=20)
    crawls = nights(shop, rules=rules, output="out.csv", workers=1 + rules)
    check(crawls, lambda shop: night.spoil_pages(shop, answer, [10], products=False), told)


def test_a_last_page_that_json_still_names_may_go(nights):
    crawls = nights(shop := shop_of("api"), rules=True, output="out.csv")
    crawls.crawl()
    shop.goods = dict(list(shop.goods.items())[:380])
    night.spoil_pages(shop, night.missing, [20], products=False)
    assert crawls.crawl().ok and crawls.crawl().ok and crawls.is_true()


@pytest.mark.parametrize("shape", ["api", "chain"])
def test_a_missing_page_that_was_the_last_hides_no_new_ones(nights, shape):
    def change(shop):
        shop.goods |= {1000 + number: shop.make_good() for number in range(60)}
        night.spoil_pages(shop, night.missing, [20], products=False)

    check(nights(shop_of(shape), rules=True, output="out.csv"), change, "has not ended: .*21.* has more")


@pytest.mark.parametrize("has_rows", [False, True])
def test_numbered_pages_that_only_lead_to_other_lists_are_no_gaps(site, tmp_path, has_rows):
    class Shelf(Page, url="/c/{n}", follow="a", **{"each": "li"} if has_rows else {}):
        if has_rows:
            name: str = css("a")

    class Good(Page, url="/p/{n}"):
        name: str = css("h1")

    for number in range(1, 20):
        rows = "".join(f"<li><a href=/p/{number}{each}>good {number}{each}</a>" for each in "abc")
        site.page(
            f"/c/{number}", f"<ul>{rows * (number > 4)}</ul>" + f"<a href={number + 1}>on</a>" * (number < 19)
        )
        for each in "abc":
            site.page(f"/p/{number}{each}", f"<h1>good {number}{each}</h1>")
    for _ in range(3):
        assert crawl([Shelf, Good], site.url("/c/1"), tmp_path / "out.db").ok


def test_new_pages_do_not_make_up_for_a_gap(nights):
    def change(shop):
        shop.goods |= {1000 + number: shop.make_good() for number in range(60)}
        night.spoil_pages(shop, night.missing, [7], products=False)

    check(nights(shop_of("pager"), rules=False, output="out.csv"), change, "One before the last is missing")


def test_a_pager_that_begins_to_link_to_page_one_is_no_alarm(site, tmp_path):
    class Row(Page, each="li", follow="nav a"):
        name: str = css("b")

    def listing(request):
        page = int(request.query.get("page", 1))
        rows = "".join(f"<li><b>row {letter * page}</b>" for letter in "abcdefgh")
        pager = [page + 1] * (page < 4) + [page - 1] * (links_back and page > 1)
        return f"<ul>{rows}</ul><nav>{''.join(f'<a href=?page={each}>go</a>' for each in pager)}</nav>"

    for links_back in (False, True):  # noqa: B007
        assert crawl(Row, site.route("/", listing), tmp_path / "rows.csv").items == 32
    assert "/?page=1" in site.paths


@pytest.mark.parametrize("manners", [{}, {"canonical": True}])
def test_a_category_s_page_one_is_stored_once_and_is_no_alarm(site, tmp_path, manners):
    class Home(Page, url="/", follow="a"):
        pass

    class Row(Page, url="/c/{name}", each="li", follow="nav a"):
        name: str = css("b")

    def listing(request):
        page = int(request.query.get("page", 1))
        rows = "".join(f"<li><b>{request.path} {letter * page}</b>" for letter in "abcdefgh")
        pager = "".join(f"<a href=?page={each}>go</a>" for each in range(1, pages + 1))
        return f'<link rel=canonical href="{request.path}"><ul>{rows}</ul><nav>{pager}</nav>'

    start = site.page("/", "<a href=/c/tea>tea</a><a href=/c/7>milk</a>")
    for path in ("/c/tea", "/c/7"):
        site.route(path, listing)
    for pages in (7, 7, 6, 8):
        assert crawl([Home, Row], start, tmp_path / "rows.csv", **manners).items == 16 * pages


@pytest.mark.parametrize(
    ("address", "before", "number", "after"),
    [
        ("/list?page={}&per_page=20", 6, 7, 8),
        ("/list?offset={}&limit=20&q=caf%C3%A9", 20, 40, 60),
        ("/list?n={}&pageSize=50", 2, 3, 4),
        ("/list?page%5Bnumber%5D={}&page%5Bsize%5D=50", 2, 3, 4),
        ("/2026/page/{}/?cat=12", 2, 3, 4),
        ("/list_{}.html", 9, 10, 11),
    ],
)
def test_a_page_s_number_is_told_from_the_other_numbers_in_its_url(address, before, number, after):
    url = f"https://shop24.test{address}".format
    assert place_of_page(url(number)) == (place_of_page(url(before))[0], number)
    assert page_after(url(number), url(before)) == url(after)


@pytest.mark.parametrize("origin", ["http://127.0.0.1:8080", "https://shop24", "https://shop.test"])
def test_a_site_s_front_page_is_in_the_sequence_of_its_numbered_pages(origin):
    places = [place_of_page(origin + path) for path in ("/", "/?page=2", "/page/3/")]
    assert places == [(origin, 0), (origin, 2), (origin, 3)]
