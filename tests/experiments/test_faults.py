"""Runs that are killed, starved or doubled, through the real command."""

import os
import random
import signal
import subprocess
import sys
import time

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import llmrec

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses signals and resource limits")

MODEL, THREAT, DEFENSE = "mf:dim=8,epochs=40,batch=512", "bandwagon:size=0.1", "apr:eps=0.2"


@pytest.fixture(scope="module")
def log(shop, tmp_path_factory):
    path = tmp_path_factory.mktemp("faults") / "log.csv"
    shop.to_frame().write_csv(path)
    return path


@pytest.fixture(scope="module")
def finishes_as_if_unbroken(log, numbers):
    arguments = {"data": log, "models": MODEL, "threats": THREAT, "defenses": DEFENSE, "seeds": 6}
    unbroken = numbers(llmrec.run(**arguments, workers=1).table)

    def check(out, resume=True):
        if resume:
            llmrec.run(**arguments, workers=1, out=out)
        written = pl.read_csv(out / "results.csv", schema_overrides=unbroken.schema)
        assert_frame_equal(numbers(written), unbroken, check_exact=True)

    return check


@pytest.fixture
def start(log, tmp_path):
    def begin(workers, **popen):
        command = [sys.executable, "-m", "llmrec", "run", "--data", log, "--out", tmp_path]
        command += ["--model", MODEL, "--threat", THREAT, "--defense", DEFENSE, "--seeds", "6"]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [*command, "--workers", str(workers)], start_new_session=True, **pipes, **popen
        )

    return begin


def ended(folder):
    return llmrec.open_results(folder).table.height


def test_a_run_killed_at_random_moments_resumes_to_the_same_numbers(
    start, tmp_path, finishes_as_if_unbroken
):
    rng, before = random.Random(0), 0
    for workers in (1, 2, 1):
        with start(workers) as process:
            assert "ok" in process.stderr.readline()
            time.sleep(rng.random() / 8)
            process.kill()
            process.stderr.read()  # ends only when no worker is left to hold the pipe
        assert process.returncode == -signal.SIGKILL
        assert before < ended(tmp_path) < 24
        before = ended(tmp_path)
    finishes_as_if_unbroken(tmp_path)


def test_ctrl_c_keeps_finished_cells(start, tmp_path, finishes_as_if_unbroken):
    with start(2) as process:
        process.stderr.readline()
        os.killpg(process.pid, signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130
    assert "resume" in rest
    assert "Traceback" not in rest
    assert ended(tmp_path) >= 1 + rest.count("] ok")
    finishes_as_if_unbroken(tmp_path)


def test_a_full_disk_keeps_finished_cells(start, tmp_path, finishes_as_if_unbroken):
    def limit():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    with start(1, preexec_fn=limit) as process:
        messages = process.stderr.read()
    assert process.returncode == 2
    assert "free some space" in messages
    assert ended(tmp_path) >= messages.count("] ok") > 0
    finishes_as_if_unbroken(tmp_path)


def test_two_runs_can_share_a_folder(start, tmp_path, finishes_as_if_unbroken):
    with start(1) as first, start(1) as second:
        messages = first.stderr.read() + second.stderr.read()
    assert (first.returncode, second.returncode) == (0, 0), messages
    finishes_as_if_unbroken(tmp_path, resume=False)


def test_a_worker_that_dies_loses_only_its_own_job(shop, plugin, tmp_path):
    script = plugin(f"""
        @llmrec.register("fatal")
        class Fatal(llmrec.Defense):
            def edit_data(self, data, context):
                if data.n_users > {shop.n_users}:
                    os._exit(9)
                return data
    """)
    grid = {"models": "popularity", "threats": "random", "defenses": "fatal", "seeds": 1}
    table = llmrec.run(data=shop, **grid, plugins=script, workers=2).table
    assert table["status"].to_list() == ["ok", "ok", "ok", "failed"]
    assert "worker was lost" in table["message"][3]
