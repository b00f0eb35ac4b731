"""What an element's tag, class and id say that it is for. Sites name their classes in English everywhere."""

import re
from functools import lru_cache

# Each pattern is searched for in one word of a name, so `nav` finds `topnav` and `^ads?$` only itself.
_WORDS = {
    "nav": r"(?<!u)nav(?![ya])|menu|crumb|pagina|pager|toolbar|masthead|topbar"
    r"|skip|jump|dropdown|drawer|catlinks",
    "contents": r"^toc$|tableofcontents",
    "header": r"^header$",
    "footer": r"footer|copyright|colophon|contentinfo|disclaimer|legal|disclosure",
    "side": r"sidebar|complementary|^(?:rail|side|aside)$",
    "comment": r"comment(?!ary)|kommentar|disqus|^(?:respond|replies|reply)$",
    "review": r"(?<!p)review|^rating|testimonial",
    "social": r"shar(?:e(?!d$)|ing)|social|^follow|^(?:likes?|print|noprint|feedback)$",
    "related": r"related|recommend|popular|trending|similar|upsell|crosssell|recirc|teaser|outbrain|taboola"
    r"|^(?:recent|latest|more|next|prev|previous)$",
    "promo": r"newsletter|subscri|promo|advert|sponsor|banner|donat|paywall|login|^(?:cta|ads?|sign|signup)$",
    "popup": r"cookie|consent|gdpr|onetrust|modal|popup|dialog|overlay|tooltip|popover",
    "byline": r"byline|author|signature|profile|avatar|timestamp|^(?:meta|metadata|bio|tags|sig|date)$",
    "caption": r"caption|credit|gallery",
    "control": r"filter|facet|search|^(?:sort|btn|button)$",
    "story": r"^(?:article|post|entry|story|blog|message|page)",
    "body": r"(?:body|content|text)$",
    "prose": r"richtext|markdown|wysiwyg|description|^(?:prose|rich|rte)$",
    "product": r"product",
    "card": r"^(?:card|tile|grid|item)s?$",
    "main": r"^main",
    "slide": r"carousel|swiper|slick|^slide",
    "folded": r"^faqs?$|accordion",
    "excerpt": r"excerpt|^(?:summary|dek|subtitle)$",
    "unshown": r"^(?:hidden|hide|mobile)$",
}
_TAGS = {
    "navigation": "nav menu",
    "top": "header",
    "bottom": "footer",
    "side": "aside",
    "popup": "dialog",
    "caption": "figure figcaption",
    "form": "form",
    "control": "button label fieldset",
    "hidden": "",
    "noscript": "noscript",
    "main": "main",
    "article": "article",
    "table": "table",
    "list": "ul ol dl",
    "quote": "blockquote",
}
ROLES = {name: 1 << place for place, name in enumerate(_WORDS | _TAGS)}
"""A set of roles is the sum of their bits."""
ROLE_OF_TAG = {tag: ROLES[name] for name, tags in _TAGS.items() for tag in tags.split()}

_PATTERNS = [(re.compile(pattern), ROLES[name]) for name, pattern in _WORDS.items()]
_ANY = re.compile("|".join(_WORDS.values()))
_WORD = re.compile(r"[A-Za-z][a-z]++|[A-Z]{3,}+")
# These tell of a topic, a state or a style: `tag-social-media`, `has-sidebar`, `print:hidden`.
_NO_ROLE = ("tag-", "category-", "has-", "with-", "no-", "is-", "format-", "status-")
_LONGEST_NAME = 200


def roles(names: str) -> int:
    """The sum of the roles with these names."""
    return sum(ROLES[name] for name in names.split())


FURNITURE = roles(
    "nav navigation footer bottom side comment social related promo popup byline control form noscript"
)
_STORY_BODY = roles("story body")


@lru_cache(maxsize=16384)
def roles_in(name: str) -> int:
    """The roles that one class or id names. `post-body` is prose, though neither word alone says so."""
    found = 0
    if ":" not in name and not name.startswith(_NO_ROLE):
        for word in _WORD.findall(name, 0, _LONGEST_NAME):
            found |= _roles_of_word(word)
    return found & ~_STORY_BODY | ROLES["prose"] if found & _STORY_BODY == _STORY_BODY else found


@lru_cache(maxsize=16384)
def _roles_of_word(word: str) -> int:
    if not _ANY.search(word := word.lower()):
        return 0
    return sum([role for pattern, role in _PATTERNS if pattern.search(word)])
