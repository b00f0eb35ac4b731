"""Formulas as TeX between dollars, and what is raised or lowered in prose."""

import re

from turbohtml import Element, Text

from getgo.dom.text import SMALL_DIGITS, collapse, own_text

_SCRIPTS, _SOURCES = "script[type^='math/tex']", ".math, .arithmatex"
FORMULAS = f"math, {_SCRIPTS}, {_SOURCES}"
# A formula waits as its number between noncharacters, so that its TeX is not escaped as prose is.
_WAITING = re.compile("\ufdd0([0-9]{1,9})\ufdd1")
# KaTeX, MathJax and MediaWiki draw a formula beside its source, inside one of these.
_DRAWN = ".katex-display, .katex, mjx-container, .mwe-math-element"
_MATHJAX_2 = (
    ".MathJax, .MathJax_Preview, .MathJax_Display, .MathJax_SVG, .MathJax_SVG_Display, .MathJax_CHTML"
)
_DELIMITED = re.compile(r"\\\((.*)\\\)|\\\[(.*)\\\]|\$\$(.*)\$\$|\$(.*)\$|(\\begin\{.*)", re.S)
_SHAPES = {
    "msup": "{0}^{1}",
    "msub": "{0}_{1}",
    "msubsup": "{0}_{1}^{2}",
    "munder": "{0}_{1}",
    "mover": "\\overset{1}{0}",
    "munderover": "{0}_{1}^{2}",
    "mfrac": "\\frac{0}{1}",
    "mroot": "\\sqrt[{1}]{0}",
}
_IN_TEX = str.maketrans(
    {
        "\\": "\\backslash ",
        **{each: f"\\{each}" for each in "{}%#&$_"},
        **dict.fromkeys("\u2061\u2062\u2063\u2064", " "),
    }
)
_ORDINAL = re.compile(r"st|nd|rd|th|e|er|re|ère|ème|nde?|o|a|TM|SM")
_DEEPEST = 100


def write_formulas(holder: Element) -> list[str]:
    """Take out each formula, for `show_formulas` to put into the Markdown."""
    formulas: list[str] = []
    for script in (scripts := holder.select(_SCRIPTS)):
        _put(formulas, script, script.text, "display" in (script.attr("type") or ""))
    if scripts:
        holder.remove(_MATHJAX_2)
    for math in holder.select("math:not(math math)"):
        source = math.select_one("annotation[encoding*=tex i]")
        tex = source.text if source else math.attr("alttext") or _tex(math, 0)
        _put(formulas, math.closest(_DRAWN) or math, tex, math.attr("display") == "block")
    # Sphinx and Pandoc leave the source for a script to draw.
    for element in holder.select(_SOURCES):
        if element.select_one(":not(.eqno, .eqno *)") is None:
            element.remove(".eqno")
            if found := _DELIMITED.fullmatch(element.text.strip()):
                _put(formulas, element, found[found.lastindex or 0], found.lastindex in (2, 3, 5))
    return formulas


def show_formulas(markdown: str, formulas: list[str]) -> str:
    waiting = {str(number): formula for number, formula in enumerate(formulas)}

    def shown(line: str) -> str:
        bar = "\\|" if line.lstrip(" >").startswith("|") else "|"
        return _WAITING.sub(lambda found: waiting.pop(found[1], "").replace("|", bar), line)

    return "\n".join(map(shown, markdown.split("\n"))) if formulas else markdown


def write_small_print(holder: Element) -> None:
    """`10³` and `H₂O` where Unicode has the characters, and otherwise `x^(n+1)` and `x_i`."""
    for small in reversed(holder.select("sup:not(sup sup sup), sub:not(sub sub sub)")):
        text, digits = small.text.strip(), SMALL_DIGITS[small.tag]
        if any(map(str.isdigit, text)) and all(ord(each) in digits or each in ", " for each in text):
            for piece in [each for each in small.descendants if isinstance(each, Text)]:
                piece.replace_with(Text(piece.data.translate(digits)))
        elif re.match("[-+−(]?[\\w\ufdd0]", text) and not (small.tag == "sup" and _is_ending(small, text)):
            is_word = len(text) == 1 and not _is_before_word(small)
            small.insert(0, Text(("^" if small.tag == "sup" else "_") + ("" if is_word else "(")))
            small.append(Text("" if is_word else ")"))


def _is_ending(small: Element, text: str) -> bool:
    """True for the end of an ordinal or a trade mark, which reads as well on the line."""
    before = small.previous_sibling
    follows_digit = isinstance(before, Text) and before.data[-1:].isdigit()
    return bool(_ORDINAL.fullmatch(text)) and (len(text) > 1 or (follows_digit and text == "e"))


def _is_before_word(small: Element) -> bool:
    after = small.next_sibling
    return isinstance(after, Text | Element) and after.text[:1].isalnum()


def _put(formulas: list[str], element: Element, tex: str, is_block: bool) -> None:
    # A comment would swallow the rest of the one line, and "<b" would open a tag.
    tex = collapse(re.sub(r"(?<!\\)%.*\n", "", tex)).replace("<", "< ").replace("<  ", "< ")
    if styled := re.fullmatch(r"\{\\(?:display|text)style (.*)\}", tex):
        tex = styled[1].strip()
    mark = "$$" if is_block else "$"
    if element.parent is not None:
        formula = Text(f"\ufdd0{len(formulas)}\ufdd1")
        formulas.append(f"{mark}{tex}{mark}" if tex else "")
        element.replace_with(Element("p", children=[formula]) if is_block else formula)


def _tex(element: Element, depth: int) -> str:
    tag = element.tag
    if tag in ("annotation", "annotation-xml", "mphantom", "none"):
        return ""
    children = [each for each in element if isinstance(each, Element)]
    if not children or own_text(element) or depth > _DEEPEST:
        text = collapse(element.text).translate(_IN_TEX)
        if tag == "mtext" and text:
            return f"\\text{{{text}}}"
        return f"\\operatorname{{{text}}}" if tag == "mi" and len(text) > 1 and text.isalpha() else text
    parts = [_tex(child, depth + 1) for child in children]
    if tag in _SHAPES:
        groups = [f"{{{part}}}" for part in [*parts, "", ""]]
        shape = _SHAPES[tag]
        if shape.startswith("{0}") and len(parts[0]) == 1:
            groups[0] = parts[0]
        if tag == "mfrac" and re.fullmatch("0[a-z]*", element.attr("linethickness") or ""):
            shape = "{{{0} \\atop {1}}}"
        return shape.format(*groups)
    match tag:
        case "msqrt":
            return f"\\sqrt{{{' '.join(parts)}}}"
        case "mfenced":
            start, end = (element.attr("open"), element.attr("close"))
            start, end = "(" if start is None else start, ")" if end is None else end
            return start.translate(_IN_TEX) + ", ".join(parts) + end.translate(_IN_TEX)
        case "mtable":
            return "\\begin{matrix} " + " \\\\ ".join(parts) + " \\end{matrix}"
        case "mtr" | "mlabeledtr":
            return " & ".join(parts)
        case "mmultiscripts":
            tags = [child.tag for child in children]
            cut = tags.index("mprescripts") if "mprescripts" in tags else len(tags)
            return f"{_scripts(parts[cut + 1 :])}{parts[0]}{_scripts(parts[1:cut])}"
    return " ".join(filter(None, parts))


def _scripts(parts: list[str]) -> str:
    return "".join(f"{{}}_{{{low}}}^{{{high}}}" for low, high in zip(parts[::2], parts[1::2], strict=False))
