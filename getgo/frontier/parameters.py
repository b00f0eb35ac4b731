"""The query parameters that are no part of a page's identity: the setting `ignore_params`."""

import re
from collections.abc import Callable, Sequence
from fnmatch import translate
from urllib.parse import unquote_plus

TRACKING = """utm_* mtm_* pk_campaign pk_kwd pk_keyword pk_source pk_medium pk_content gclid gclsrc dclid
    gbraid wbraid gad_source gad_campaignid srsltid _ga _gl fbclid igshid msclkid twclid ttclid yclid
    li_fat_id mc_cid mc_eid mkt_tok _hsenc _hsmi __hstc __hssc __hsfp hsctatracking"""
"""What the word `tracking` stands for. Only names that mean nothing else: a `ref` may be a git branch."""


def parameter_dropper(names: Sequence[str]) -> Callable[[str], str]:
    """What takes the parameters with these names or globs out of a URL, and leaves the rest as written."""
    globs = [glob for name in names for glob in (TRACKING.split() if name == "tracking" else [name])]
    if not globs:
        return str
    is_ignored = re.compile("|".join(map(translate, globs)), re.IGNORECASE).match

    def drop(url: str) -> str:
        page, hash_mark, route = url.partition("#")
        address, mark, query = page.partition("?")
        if not query:
            return url
        kept = [each for each in query.split("&") if not is_ignored(unquote_plus(each.partition("=")[0]))]
        return address + (mark + "&".join(kept) if kept else "") + hash_mark + route

    return drop
