"""What jQuery's extensions mean, and the CSS that the tree's matcher reads otherwise than a browser."""

from collections.abc import Callable

from turbohtml import Comment, Element

from getgo.dom.document import Document
from getgo.dom.forms.controls import selected_options
from getgo.dom.select.matching import Filter
from getgo.dom.text import collapse

ALIASES = {
    "button": ":is(button, input[type=button])",
    "header": ":is(h1, h2, h3, h4, h5, h6)",
    "input": ":is(input, textarea, select, button)",
    "reset": ":is(input, button)[type=reset]",
    "submit": ":is(input[type=submit], button:not([type=button], [type=reset]))",
    "text": ":is(input):is([type=text], :not([type]))",
    **{kind: f":is(input[type={kind}])" for kind in ("checkbox", "file", "image", "password", "radio")},
}
POSITIONS = {"first": slice(1), "last": slice(-1, None), "even": slice(0, None, 2), "odd": slice(1, None, 2)}
INDEXED: dict[str, Callable[[int], slice]] = {
    "eq": lambda index: slice(index, index + 1 or None),
    "gt": lambda index: slice(index + 1, None) if index != -1 else slice(0),
    "lt": slice,
}


def at_position(positions: slice) -> Filter:
    """Keeps these positions of the whole set so far."""
    return lambda elements, document: elements[positions]


def containing(needle: str) -> Filter:
    """`:contains`: case counts, and the text may be as in the source or with its white space collapsed."""
    if " " not in needle:
        return _where(lambda element: needle in element.text)
    return _where(lambda element: needle in (text := element.text) or needle in collapse(text))


def emptiness(empty: bool) -> Filter:
    """`:empty` and `:parent`. White space is content, as in a browser."""
    return _where(lambda element: all(isinstance(child, Comment) for child in element) is empty)


def chosen(css: str) -> Filter:
    """`:checked` and `:selected`: what `css` matches, and options that a browser shows as chosen."""

    def keep(elements: list[Element], document: Document) -> list[Element]:
        selects = {element.closest("select") for element in elements if element.tag == "option"}
        options = {option for select in selects if select for option in selected_options(select)}
        return [element for element in elements if element in options or element.matches(css)]

    return keep


def local_name(name: str) -> Filter:
    """`*|name`: that name under any prefix, or none."""
    return _where(lambda element: element.tag.rpartition(":")[2] == name)


def mixed_case_attribute(name: str, test: str) -> Filter:
    """`[viewBox...]`, which the matcher cannot see on SVG. `test` is what follows the name."""
    css = f"[value{test}]"
    return _where(
        lambda element: (
            (value := element.attr(name)) is not None and Element("a", {"value": value}).matches(css)
        )
    )


def _where(test: Callable[[Element], bool]) -> Filter:
    return lambda elements, document: [element for element in elements if test(element)]
