"""Read a repository's page: python examples/github_repo.py https://github.com/xtuhcy/gecco

The selectors are for GitHub's older layout, which has the counts in `.pagehead-actions`.
"""

import sys

from getgo import Page, crawl, css, param


class Repo(Page, url="https://github.com/{user}/{project}", key=["user", "project"]):
    user: str = param()
    project: str = param()
    watchers: int = css(".pagehead-actions li:nth-child(1) .social-count")
    stars: int = css(".pagehead-actions li:nth-child(2) .social-count")
    forks: int = css(".pagehead-actions li:nth-child(3) .social-count")
    readme: str | None = css(".entry-content", html=True)


if __name__ == "__main__":
    crawl([Repo], start=sys.argv[1:])
