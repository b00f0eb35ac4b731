"""examples/link_audit.toml, run as its comment says."""

import json
from pathlib import Path

from scrapers import links

from getgo import crawl, load_rules

RULES = Path(__file__).parents[2] / "examples" / "link_audit.toml"


def test_the_audit_names_each_dead_link_with_its_pages(site, make_site, sh, tmp_path):
    other = make_site()
    away = other.page("/", links("/never")), other.url("/gone")
    site.page("/", links("/about/", "/prices.pdf", "/logout", *away))
    site.page("/about/", links("/", "/prices.pdf", "/terms.pdf") + '<img src="team.jpg">')
    site.page("/terms.pdf", b"%PDF", type="application/pdf")
    said = sh(f"getgo run examples/link_audit.toml {site.url()} --report links.json").stderr
    found = json.loads((tmp_path / "links.json").read_text())["dead_links"]
    assert {each["url"]: each["pages"] for each in found} == {
        site.url("/prices.pdf"): [site.url(), site.url("/about/")],
        site.url("/about/team.jpg"): [site.url("/about/")],
        other.url("/gone"): [site.url()],
    }
    assert "dead links: 3" in said
    assert (sorted(other.paths), "/logout" in site.paths) == (["/", "/gone"], False)


def test_files_that_appear_on_a_later_night_are_no_walls(site, tmp_path):
    site.route("*", lambda request: f"<nav>{links('/')}</nav><h1>{request.path}</h1>")
    files = {
        "/a.csv": "text/csv",
        "/b.bin": "application/octet-stream",
        "/c.json": "application/json",
        "/d.xml": "text/xml",
    }
    for path, kind in files.items():
        site.page(path, b"<data/>", type=kind)
    for linked in ([], [*files, "/lost.csv"]):
        site.page("/", links(*(f"/page-{name}" for name in "abcdefghijklmn"), *linked))
        site.page("/lost.csv", status=404)
        report = crawl(load_rules(RULES), site.url(), [], baseline=tmp_path / "baseline")
    assert [each.url for each in report.dead_links] == [site.url("/lost.csv")]
