"""Filling in forms. What an untouched form sends is checked against Chromium."""

from email import message_from_bytes
from urllib.parse import parse_qsl

import pytest
from hypothesis import given
from hypothesis import strategies as st

from getgo.dom.parse import parse_html
from getgo.errors import ExtractError, NoMatch

ORDER = """<form id=search><input name=q></form><div id=box><form method=post action=/order>
<input type=hidden name=csrf value=t><input name="user[name]"><input type=password name=password>
<input type=hidden name=gift value=0><input type=checkbox name=gift value=1>
<input type=checkbox name=tag value=a checked><input type=checkbox name=tag value=b>
<input type=radio name=ship value=post checked><input type=radio name=ship value=van>
<select name=size><option value=s>Small</option><option value=l>Large</option></select>
<button name=op value=save>Save</button>
<button name=op value=drop formaction=/drop>Delete</button></form></div>"""


def sent(request):
    return parse_qsl(request.body.decode(), keep_blank_values=True)


def test_a_get_form_replaces_the_query_and_leaves_out_what_is_disabled(parse):
    root = parse("<form><input name=q><input name=no value=1 disabled></form>", "http://shop.test/s?old=1")
    request = root.form().request(q="x")
    assert (request.method, request.url, request.body) == ("GET", "http://shop.test/s?q=x", None)
    assert request.referer == "http://shop.test/s?old=1"


def test_given_values_replace_the_pages(parse):
    form = parse(ORDER).form("#box")
    request = form.request(
        {"user[name]": "Zoë"}, password=7, gift=True, tag=["a", "b"], ship="van", size="Large"
    )
    assert request.body == (
        b"csrf=t&user%5Bname%5D=Zo%C3%AB&password=7&gift=0&gift=1&tag=a&tag=b&ship=van&size=l&op=save"
    )
    assert form.fields == {
        "csrf": "t",
        "user[name]": "",
        "password": "",
        "gift": "0",
        "tag": "a",
        "ship": "post",
        "size": "s",
        "op": "save",
    }


def test_none_and_false_leave_a_field_out(parse):
    request = parse(ORDER).form("[type=password]").request(csrf=None, tag=False, op=None)
    assert [name for name, _ in sent(request)] == ["user[name]", "password", "gift", "ship", "size"]


def test_another_button_is_pressed_by_name_or_by_selector(parse):
    root = parse(ORDER)
    for request in (root.form("#box").request(op="drop"), root.form("button:contains(Delete)").request()):
        assert request.url == "http://shop.test/drop"
        assert [value for name, value in sent(request) if name == "op"] == ["drop"]


def test_fields_of_one_name_are_filled_in_turn(parse):
    form = parse("<form><input name=n><input name=m><input name=n></form>").form()
    assert form.request(n=[1, 2, 3]).url.endswith("?n=1&m=&n=2&n=3")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"pasword": "hunter2"}, "has no field 'pasword'. Did you mean \"password\""),
        ({"zzz": "hunter2"}, r"It has 'csrf', 'user\[name\]'"),
        ({"size": "Lorge"}, "has no choice 'Lorge'. Did you mean \"Large\""),
        ({"ship": "air"}, "It has 'post', 'van'"),
    ],
)
def test_an_unknown_name_or_choice_is_an_error(parse, fields, message):
    with pytest.raises(NoMatch, match=message) as error:
        parse(ORDER).form("#box").request(**fields)
    assert "hunter2" not in str(error.value)


def test_fields_that_a_script_would_add_can_be_added(parse):
    form = parse("<form><select name=city></select><input name=q></form>").form()
    assert form.add({"a-b": 1}, city="Oslo").request(q="x").url.endswith("?q=x&a-b=1&city=Oslo")
    assert form.names == ["city", "q"]


def test_files_go_in_a_multipart_body_that_is_the_same_each_time(parse, tmp_path):
    (tmp_path / "a.txt").write_bytes(b"one\ntwo")
    form = parse(
        "<form method=post enctype=multipart/form-data><input type=file name=f multiple></form>"
    ).form()
    files = [tmp_path / "a.txt", ('b"\n.bin', b"\0", "x/y")]
    request = form.request(f=files)
    message = message_from_bytes(
        f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode() + request.body
    )
    assert [
        (p.get_filename(), p.get_content_type(), p.get_payload(decode=True)) for p in message.get_payload()
    ] == [
        ("a.txt", "text/plain", b"one\ntwo"),
        ("b%22%0D%0A.bin", "x/y", b"\0"),
    ]
    assert form.request(f=files).body == request.body
    with pytest.raises(ExtractError, match="takes a Path"):
        form.request(f="a.txt")


def test_a_form_that_cannot_be_submitted_says_why(parse):
    root = parse('<input id=alone><form action="javascript:go()"></form>')
    with pytest.raises(ExtractError, match="no http or https URL"):
        root.form().request()
    with pytest.raises(NoMatch, match="belongs to no form"):
        root.form("#alone")
    with pytest.raises(NoMatch, match="'form' matched nothing"):
        parse("<p>").form()


@given(st.text(st.characters(exclude_characters="\r\n", exclude_categories=["Cs"])))
def test_any_text_arrives_as_it_was_given(text):
    form = parse_html("<form method=post><input name=a></form>", "http://shop.test/").form()
    assert sent(form.request(a=text)) == [("a", text)]


POSTBACK = """<form method=post><input type=hidden name=__EVENTTARGET><input name=q value=x>
<input type=submit name=search value=Go formaction=/search></form>"""


def test_a_postback_presses_no_button_unless_one_is_chosen(parse):
    root = parse(POSTBACK)
    assert sent(root.form().request())[-1] == ("search", "Go")
    for request in (
        root.form().request(__EVENTTARGET="pager"),
        root.form().add(__EVENTTARGET="pager").request(),
        root.form().add({"jakarta.faces.source": "pager"}).request(),
        root.form().without_button().request(),
        parse(POSTBACK.replace("__EVENTTARGET", "__EVENTTARGET value=pager")).form().request(),
    ):
        assert "search" not in dict(sent(request)) and "search" not in request.url
    for request in (
        root.form().request(__EVENTTARGET="pager", search=True),
        root.form("[name=search]").request(__EVENTTARGET="pager"),
    ):
        assert dict(sent(request))["search"] == "Go"


def test_a_form_keeps_the_route_of_its_action(parse):
    request = parse("<form action=/app#/found><input name=q>", "http://shop.test/#/s").form().request(q=1)
    assert (request.url, request.route) == ("http://shop.test/app?q=1", "#/found")
    assert request.referer == "http://shop.test/"
