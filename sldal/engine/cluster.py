"""The Dask back end. Only imported when a scheduler is named."""

import asyncio
import pickle
import uuid
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from itertools import islice
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker
from distributed.comm import connect
from scipy.sparse import csr_matrix

from sldal.errors import InputError


class _Pool(WorkerPlugin):
    """Holds X on a worker. Unlike scattered data, it also reaches one that joins or restarts."""

    def __init__(self, X: csr_matrix) -> None:
        self.X = X


def _on_worker(execute: Callable[..., Any], pool: str, job: bytes) -> Any:
    plugin: Any = get_worker().plugins[pool]
    return execute(plugin.X, pickle.loads(job))


async def _greet(address: str) -> None:
    """`Client` waits for ever on a port that is open but silent, so try it under a deadline."""
    comm = await asyncio.wait_for(connect(address), 10)
    await comm.close()


class Cluster:
    """A connection over which `execute(X, job)` runs on the workers."""

    def __init__(self, address: str, X: csr_matrix, execute: Callable[..., Any]) -> None:
        self.address, self.X, self.execute = address, X, execute
        self.pool: str | None = None
        try:
            with ThreadPoolExecutor(1) as thread:  # a notebook's own event loop is busy
                thread.submit(asyncio.run, _greet(address)).result()
            self.client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(
                f"Cannot reach a Dask scheduler at {address}. Start one with `dask scheduler` and "
                "give its address, such as tcp://127.0.0.1:8786, or leave scheduler out."
            ) from None

    def map(self, jobs: Iterator[Any]) -> Generator[Any, None, None]:
        """Results as they finish. Dask repeats a job whose worker dies."""
        try:
            self._send_pool()
            running = as_completed(loop=self.client.loop)
            while True:
                # A short queue keeps the jobs' inputs on disk until they are needed.
                room = 2 * sum(self.client.nthreads().values()) + 2 - running.count()
                for job in islice(jobs, max(room, 0)):
                    # As bytes, or Dask would read a tuple that holds a function as a task.
                    packed = cloudpickle.dumps(job)
                    running.add(
                        self.client.submit(_on_worker, self.execute, self.pool, packed, pure=False)
                    )
                if running.is_empty():
                    return
                for future in running.next_batch():
                    yield future.result()
        except (OSError, CancelledError, KilledWorker) as error:
            raise InputError(
                f"The cluster at {self.address} failed ({type(error).__name__}). Check its "
                "scheduler and its workers' memory, then run the same again to resume."
            ) from None

    def _send_pool(self) -> None:
        if self.pool:
            return
        try:
            self.client.wait_for_workers(1, timeout=20)
        except TimeoutError:
            raise InputError(
                f"The scheduler has no workers. Start some with `dask worker {self.address}`."
            ) from None
        if not all(self.client.run(lambda: bool(find_spec("sldal"))).values()):
            raise InputError("A Dask worker lacks sldal. Install this version on every worker.")
        self.pool = f"sldal-pool-{uuid.uuid4().hex}"
        self.client.register_plugin(_Pool(self.X), name=self.pool)

    def close(self) -> None:
        """Free the workers' copies of X, and disconnect."""
        if self.pool and self.client.status == "running":
            with suppress(OSError):
                self.client.unregister_worker_plugin(self.pool)
        self.client.close()
