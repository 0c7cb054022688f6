import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from conftest import SMALL, stored, wait_until
from distributed import Client

import sldal


@pytest.fixture
def cluster(tmp_path):
    """`dask scheduler` and two `dask worker`s on loopback, each in a folder of its own."""
    processes = []

    def dask(*arguments):
        folder = tmp_path / f"dask{len(processes)}"
        folder.mkdir()
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *local]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    file = tmp_path / "scheduler.json"
    try:
        dask("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            dask("worker", address, "--nthreads", "2", "--no-nanny")
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_killed_worker_changes_nothing(small, cluster, tmp_path):
    address, processes = cluster
    out = tmp_path / "out"
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(sldal.run_experiment, **SMALL, scheduler=address, out_dir=out)
        wait_until(lambda: stored(out) or running.done())
        processes[1].kill()
        assert not running.done()
        pd.testing.assert_frame_equal(running.result(300).metrics, small.metrics, check_exact=True)
    with Client(address, set_as_default=False) as client:
        [(done, plugins)] = client.run(
            lambda dask_worker: (dask_worker.state.executed_count, list(dask_worker.plugins))
        ).values()
    assert done > len(stored(out)) / 2
    assert not [name for name in plugins if "sldal" in name]
    assert not list(tmp_path.glob("dask*/**/*.npz"))


@pytest.mark.parametrize("listening", [False, True])
def test_unreachable_scheduler(tmp_path, listening):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        if listening:  # open, but no scheduler answers
            closed.listen()
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(sldal.InputError, match="Cannot reach a Dask scheduler"):
            sldal.run_experiment(**SMALL, scheduler=address, out_dir=tmp_path)
