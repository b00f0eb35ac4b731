import io
import json
import os
import subprocess
import sys
import tracemalloc
from contextlib import redirect_stdout

import pytest
from hypothesis import given
from hypothesis import strategies as st

from getgo.backends.stdout import Stdout, StdoutTx, json_line
from getgo.errors import ItemError, StorageError, UsageError
from getgo.report import printable

PROGRAM = """
import asyncio, sys
from getgo.backends.stdout import Stdout
from getgo.errors import OutputClosed
async def main():
    for n in range(int(sys.argv[1])):
        tx = Stdout().begin()
        tx.store({"n": n, "text": "caf\\xe9 \\u4e2d" * 50})
        await tx.commit()
for _ in range(2):
    try:
        asyncio.run(main())
    except OutputClosed:
        print("left", file=sys.stderr)
        print("the program's own last words")
"""


async def test_nothing_is_printed_before_the_commit_or_after_a_rollback(capsys):
    kept, dropped = StdoutTx(), StdoutTx()
    kept.store({"a": 1})
    dropped.store({"a": 2})
    dropped.rollback()
    assert capsys.readouterr().out == ""
    await kept.commit()
    assert capsys.readouterr().out == '{"a":1}\n'
    with pytest.raises(UsageError, match="used once"):
        kept.store({"a": 3})


async def test_a_stream_of_text_alone_works(commit):
    with redirect_stdout(io.StringIO()) as stream:
        await commit(Stdout(), {"a": "é"})
    assert stream.getvalue() == '{"a":"é"}\n'


async def test_a_bad_item_names_its_field_and_leaves_no_trace(capsys):
    tx = StdoutTx()
    with pytest.raises(ItemError, match="socket"):
        tx.store({"a": 1, "socket": object()})
    tx.store({"a": 2})
    await tx.commit()
    assert capsys.readouterr().out == '{"a":2}\n'


async def test_a_long_transaction_is_not_held_in_memory(tmp_path, read):
    tx = StdoutTx()
    tracemalloc.start()
    for n in range(2000):
        tx.store({"n": n, "text": "é" * 5000})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with (tmp_path / "out.jsonl").open("w") as stream, redirect_stdout(stream):
        await tx.commit()
    assert peak < 5_000_000
    assert [row["n"] for row in read(tmp_path / "out.jsonl")] == list(range(2000))


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("\x1b\x7f\x85\x9b\u2028\u202e\u2066\\")))
def test_any_text_is_one_harmless_line(text):
    line = json_line({text: text}).decode()
    assert json.loads(line) == {text: text}
    assert printable(line) == line
    assert len(line.splitlines()) == 1


def test_the_output_is_utf8_in_an_ascii_locale():
    env = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output([sys.executable, "-c", PROGRAM, "1"], env=env)
    assert "café 中" in output.decode()


def test_a_closed_pipe_ends_every_run_quietly():
    command = [sys.executable, "-c", PROGRAM, "1000000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["n"] == 0
        process.stdout.close()
        assert process.stderr.read() == f"left{os.linesep}".encode() * 2
    assert process.returncode == 0


def test_a_non_blocking_pipe_gets_every_line():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with subprocess.Popen([sys.executable, "-c", PROGRAM, "500"], stdout=writer):
        os.close(writer)
        with open(reader, "rb", buffering=0) as slowly:
            assert [json.loads(line)["n"] for line in slowly] == 2 * list(range(500))


async def test_a_closed_stream_is_a_storage_error(commit):
    stream = io.StringIO()
    stream.close()
    with redirect_stdout(stream), pytest.raises(StorageError, match="closed"):
        await commit(Stdout(), {"a": 1})
