"""Markdown, and the pictures that it shares with `url`."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from getgo.dom.parse import parse_html

DOT = "data:image/gif;base64,R0lGOD"


@pytest.mark.parametrize(
    "markup",
    [
        '<img src="/blank.gif" data-src="/1.jpg">',
        '<img src="/f2e86e.png" data-lazy-src="/1.jpg" data-lazy-srcset="/2.jpg 9w">',
        f'<img src="{DOT}" data-original="/1.jpg">',
        f'<img src="{DOT}" srcset="{DOT}" data-srcset="/0.jpg 300w, /1.jpg 900w, /2.jpg 600w">',
        f'<img src="{DOT}" data-fallback-src="/no.jpg" data-img-url="/1.jpg">',
        '<img srcset="/a,b.jpg,\n/1.jpg 2x,/c.jpg 1.5x">',
        '<img src="" data-src="/{width}.jpg" data-widths="[0, 1]">',
        '<img src="/img/spacer.gif" srcset="/1.jpg 1x">',
        '<img src="/1.jpg" srcset="/2.jpg 2x" data-zoom-src="/3.jpg" data-lazy="true" data-src="A name">',
        '<img src="/1.jpg" data-src="/placeholder.png">',
        f'<picture><source media="(max-width:1px)" srcset="/0.jpg"><source srcset="/1.jpg">'
        f'<img src="{DOT}"></picture>',
        '<picture><source data-srcset="/1.jpg"><img src="/x.png"></picture>',
        f'<img src="{DOT}"> <noscript><img src="/1.jpg"></noscript>',
        '<noscript><img src="/1.jpg"></noscript><img class="lazyload" src="/x.png">',
        f'<span><img src="{DOT}"></span><noscript><img src="/1.jpg"></noscript>',
        '<img data-src="/1.jpg" style="display:none"><noscript><img src="/1.jpg"></noscript>',
        '<img src="/1.jpg"><noscript><img src="/track" width="1" height="1"></noscript>',
    ],
)
def test_a_lazy_picture_gives_its_real_address(parse, markup):
    root = parse(f"<p>{markup}</p>")
    assert root.url("img") == root.url("picture, img") == root.links("img")[0] == "http://shop.test/1.jpg"
    assert root.markdown() == "![](http://shop.test/1.jpg)"


def test_each_picture_has_its_own_twin(parse):
    twin = '<noscript><img src="/{}"></noscript>'.format
    lazy = f'<img class=l src="{DOT}">'
    for markup in (lazy + twin(1) + lazy + twin(2), twin(1) + lazy + twin(2) + lazy):
        assert parse(f"<p>{markup}</p>").links("img.l") == ["http://shop.test/1", "http://shop.test/2"]
    root = parse("<p><img src=/1><noscript><img src=/2></noscript></p>")
    assert root.markdown() == "![](http://shop.test/1)![](http://shop.test/2)"


def test_other_things_load_lazily_too(parse):
    root = parse(
        '<iframe src="about:blank" data-src="/f"></iframe><video><source src="/v"></video>'
        f'<div data-bg="/b.jpg"></div><img src="{DOT}">'
    )
    assert root.links("iframe, video, div") == [f"http://shop.test/{each}" for each in ("f", "v", "b.jpg")]
    assert root.url("img") == DOT


X_SQUARED = "<msup><mi>x</mi><mn>2</mn></msup>"


@pytest.mark.parametrize(
    ("markup", "markdown"),
    {
        "10<sup>3</sup> 10<sup>−2</sup> H<sub>2</sub>O $35<sup>99</sup>": "10³ 10⁻² H₂O $35⁹⁹",
        "2<sup>n+1</sup> 2<sup>k</sup>3 x<sub>i</sub> 1<sup>st</sup> A<sup>®</sup>":
            "2^(n+1) 2^(k)3 x\\_i 1st A®",
        "<b>(a)</b>b <i> c </i>d <b>e</b><b>f<b>g</b></b> <b><i>h</i></b> <code><b>i</b></code>":
            "(a)b *c* d **efg** ***h*** `i`",
        "1999<sup><a href=/n>2</a></sup>": "1999[²](http://shop.test/n)",
        f"<math><mfrac><mn>1</mn><msqrt>{X_SQUARED}</msqrt></mfrac></math>": r"$\frac{1}{\sqrt{x^{2}}}$",
        f"a<math display=block>{X_SQUARED}<mo>&lt;</mo><mi>b</mi></math>": "a\n\n$$x^{2} < b$$",
        '<span class=katex><math><semantics><mi>a</mi><annotation encoding="application/x-tex">a_1*b'
        "</annotation></semantics></math><span aria-hidden=true>a1b</span></span>": "$a_1*b$",
        '<span class=mwe-math-element><span style=display:none><math alttext="{\\displaystyle e_1}"></math>'
        "</span><img src=/f.svg></span>": "$e_1$",
        '<span class=MathJax>x2</span><script type="math/tex">x^2</script>': "$x^2$",
        r'<span class="math">\(a_1\)</span>': "$a_1$",
        '<h2>A<a href="#a">¶</a></h2><h2><a href="#b">B</a><span class=mw-editsection>edit</span></h2>':
            "## A\n\n## B",
        '<a href=/c><h3>Card</h3><p>text</p></a><a href=/x></a><a href="javascript:x">y</a>':
            "### [Card](http://shop.test/c)\n\ntext\n\ny",
        '<div class="highlight-python notranslate"><div class=highlight>'
        '<pre><span class=linenos>1</span>a</pre></div></div>':
            "```python\na\n```",
        '<pre data-lang=js><button>Copy</button>'
        '<code><span class=line>a</span><span class=line>b</span></code></pre>':
            "```js\na\nb\n```",
        '<figure class="highlight go"><table><tr><td class=gutter><pre>1</pre></td>'
        '<td><pre>a</pre></td></tr></table></figure>':
            "```go\na\n```",
        "<p><b>a&nbsp;</b>b <span hidden>key</span></p><div hidden><p><b>tab</b></p></div>":
            "**a** b\n\n**tab**",
        '<table class=infobox style="x:y"><tr><th colspan=2>Oslo<tr><th>Area<td><ul><li>4<li>5</ul>\n'
        "<tr><th colspan=2>People<tr><th>All<td><span style=display:none>07</span>7</table>":
            "Oslo\n\n|  |  |\n| --- | --- |\n| Area | 4; 5 |\n| **People** |  |\n| All | 7 |",
        "<table><tr><th rowspan=2>N<th colspan=2>P<tr><th>a<th>b"
        "<tr><td><math alttext=|x|></math><td colspan=2>1</table>":
            "| N | P a | P b |\n| --- | --- | --- |\n| $\\|x\\|$ | 1 | 1 |",
        "<table><tr><td><b>A</b><td><b>B</b><tr><td>1<td>2</table>":
            "| **A** | **B** |\n| --- | --- |\n| 1 | 2 |",
        "<table><tr><td>menu<td><h1>T</h1><p>text</table>": "menu\n\n# T\n\ntext",
    }.items(),
)  # fmt: skip
def test_markdown_says_what_a_reader_sees(markup, markdown):
    assert parse_html(markup, "http://shop.test/").markdown() == markdown


def test_a_selected_part_keeps_what_its_surroundings_say(parse):
    root = parse(
        f"<div class=language-c><pre>a</pre></div>"
        f'<p hidden><img src="{DOT}"><noscript><img src=/1></noscript>b</p>'
        "<table><tr><td>1<td>2</table>"
    )
    assert root.markdown("pre") == "```c\na\n```"
    assert root.markdown("img") == "![](http://shop.test/1)"
    assert root.markdown("p") == "![](http://shop.test/1)b"
    assert root.markdown("tr").split() == ["1", "2"]


TAGS = """<table> </table> <tr> <td> <th> <thead> <caption> <td/colspan=2> <td/rowspan=3>
    <th/colspan=100%> <ul> <li>
    </ul> <p> <pre> </pre> <b> </b> <sup> </sup> <br> <h2> </h2> <a/href=u> </a> <math> </math> <mfrac> | *"""


@given(st.lists(st.sampled_from(TAGS.split()), max_size=25))
def test_no_word_is_lost_and_no_table_is_left_as_html(tags):
    words = [f"w{number}w" for number in range(len(tags))]
    markdown = parse_html("<table><tr><td>" + "".join(map("{} {} ".format, tags, words))).markdown()
    shown = html.unescape(MarkdownIt("commonmark").enable("table").render(markdown))
    assert not re.search("<t[adrh]|&#10;", markdown)
    assert [word for word in words if word not in shown] == []


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("<h2>2.6.&nbsp;Joins</h2><p>&nbsp;</p><p>Next</p>", "## 2.6. Joins\n\nNext"),
        ("<p>A</p><p>&nbsp;&nbsp;&nbsp;&nbsp;No code</p>", "A\n\n\xa0\xa0\xa0\xa0No code"),
        ("<div><br>One<br>two<br>\n<br><br>three</div>", "One  \ntwo\n\nthree"),
        ("<ul><li>One<br><br>two<li>three</ul>", "- One\n\n  two\n\n- three"),
        ("<pre>&amp;#160;</pre>", "```\n&#160;\n```"),
    ],
)
def test_spacing_leaves_no_numbers_or_backslashes(markup, markdown):
    assert parse_html(markup).markdown() == markdown
