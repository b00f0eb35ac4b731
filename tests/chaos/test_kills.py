"""kill -9 at random moments, for each pairing of output and state."""

import signal

import pytest


@pytest.mark.parametrize("extension", ["jsonl", "jsonl.gz", "json", "csv", "xlsx", "parquet"])
def test_a_file_is_exact(trial, tmp_path, faults, extension):
    trial.aim(tmp_path / f"rows.{extension}", tmp_path / "state")
    trial.kill_and_resume(faults)
    trial.compare()


@pytest.mark.parametrize("state", ["rows.db", "state"])
def test_sqlite_is_exact(trial, tmp_path, faults, state):
    trial.aim(tmp_path / "rows.db", tmp_path / state)
    trial.kill_and_resume(faults)
    trial.compare()


@pytest.fixture
def state(request, dsn, tmp_path):
    if request.param == "redis":
        return request.getfixturevalue("redis_url")
    return dsn if request.param == "postgres" else tmp_path / "state"


@pytest.mark.parametrize("state", ["postgres", "redis", "sqlite"], indirect=True)
def test_postgres_is_exact_and_no_restart_sits_out_a_lease(trial, dsn, state, faults):
    trial.aim(dsn, state, lease=3600)
    trial.kill_and_resume(faults)
    trial.compare()


@pytest.mark.parametrize("state", ["postgres", "redis"], indirect=True)
def test_machines_are_killed_and_replaced(trial, dsn, state, faults):
    trial.aim(dsn, state)
    trial.start(), trial.start()
    for _ in trial.moments(faults):
        trial.kill(trial.random.choice(trial.running))
        trial.start()
    trial.finish(*trial.running)
    trial.compare()


def test_standard_output_loses_nothing(trial, tmp_path, faults):
    trial.aim(None, tmp_path / "state")
    trial.kill_and_resume(faults)
    assert trial.stored().keys() == trial.maze.rows.keys()


@pytest.mark.parametrize(("output", "state"), [("rows.csv", "state"), ("rows.db", "rows.db")])
def test_a_full_disk_is_a_clear_error_and_the_crawl_resumes(trial, tmp_path, output, state):
    trial.aim(tmp_path / output, tmp_path / state)
    trial.job["room"] = 250_000
    worker = trial.start()
    assert worker.wait(120) == 1
    assert f"{tmp_path / state}: disk I/O error" in worker.log.read_text()
    assert "Traceback" not in worker.log.read_text()
    del trial.job["room"]
    trial.finish(trial.start())
    trial.compare()


def test_a_page_that_kills_its_worker_fails_alone(trial, tmp_path):
    maze = trial.maze
    maze.poison = maze.pages // 2
    del maze.rows[f"{maze.poison}a"], maze.rows[f"{maze.poison}b"]
    trial.aim(tmp_path / "rows.db", tmp_path / "rows.db")
    assert [trial.start().wait(120) for _ in range(7)] == [-signal.SIGKILL] * 6 + [1]
    (failure,) = trial.totals().failures
    assert (failure.url.rpartition("/")[2], failure.cause) == (str(maze.poison), "worker died")
    trial.compare()


def test_the_comparison_fails_when_the_done_mark_leaves_the_transaction(trial, tmp_path):
    trial.aim(tmp_path / "rows.db", tmp_path / "rows.db")
    trial.job["sabotage"] = True
    trial.kill_and_resume(6)
    with pytest.raises(AssertionError, match=r"0 rows lost, [1-9]\d* doubled"):
        trial.compare()


@pytest.mark.parametrize("state", ["postgres", "redis"], indirect=True)
def test_a_worker_that_is_restarted_after_the_others_have_finished_doubles_nothing(trial, dsn, state):
    trial.aim(dsn, state)
    killed, other = trial.start(), trial.start()
    for _ in trial.moments(1):
        trial.kill(killed)
    trial.maze.open = True
    trial.finish(other)
    trial.finish(trial.start())
    trial.compare()
    trial.finish(trial.start())
    assert trial.stored() == trial.maze.rows + trial.maze.rows


@pytest.mark.parametrize("state", ["redis", "sqlite"], indirect=True)
def test_one_of_two_pages_that_claim_an_identity_stores_its_rows(trial, dsn, state, faults):
    trial.aim(dsn, state)
    trial.job["twins"] = True
    trial.kill_and_resume(faults)
    trial.compare()
