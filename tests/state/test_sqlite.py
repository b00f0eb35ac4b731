import pytest

from getgo.backends.state import status
from getgo.errors import StorageError, UsageError
from getgo.testing.frontier_contract import names, ticket, work_off


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new folder" / "out.state"


@pytest.fixture
def state(state_at, path):
    return state_at("sqlite", str(path))


async def test_a_second_run_is_refused_and_wipes_nothing(state):
    first = await state.open()
    await first.add([ticket(1)])
    with pytest.raises(UsageError, match='another run is working on the crawl "crawl"'):
        await state.open(fresh=True)
    assert names(await work_off(first)) == ["1"]


async def test_a_clean_finish_leaves_one_small_file(state, path):
    frontier = await state.open()
    await frontier.add([*map(ticket, range(20_000))])
    await work_off(frontier)
    await frontier.close(True)
    assert path.stat().st_size < 64_000
    assert (await status(str(path)))[0].done == 20_000
    assert list(path.parent.iterdir()) == [path]


async def test_a_file_of_another_kind_is_refused_and_kept(state, path):
    path.parent.mkdir()
    path.write_text("notes of mine\n" * 100)
    with pytest.raises(StorageError, match=r"out\.state: file is not a database"):
        await state.open()
    assert path.read_text() == "notes of mine\n" * 100


async def test_status_makes_no_file(tmp_path):
    with pytest.raises(UsageError, match="there is no state"):
        await status(str(tmp_path / "missing"))
    assert not list(tmp_path.iterdir())
