"""examples/link_audit.toml, run as its comment says."""

import json

from scrapers import links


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
