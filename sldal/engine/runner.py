"""Running the units that are not stored yet, in local processes or on a Dask cluster."""

import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from sldal.engine.store import Arrays, Store, Unit
from sldal.errors import InputError
from sldal.files import check_writable

if TYPE_CHECKING:
    from sldal.engine.cluster import Cluster

Job = tuple[int, Callable[..., Arrays], list[Any]]
Results = Generator[tuple[int, Arrays], None, None]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def execute(X: Any, job: Job) -> tuple[int, Arrays]:
    """Do one job on one thread: a sum split over threads rounds differently."""
    number, function, arguments = job
    with _thread_pools().limit(limits=1):
        return number, function(X, *arguments)


def _die_with(parent: int) -> None:
    """If the main process is killed outright, a worker would wait for it for ever."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.name == "posix":  # elsewhere a launcher may stand between the two
        threading.Thread(target=watch, daemon=True).start()


class Runner:
    """Gets units' results. Only this process touches the disk, so workers need not share one.

    Every unit's function is handed `X`, which `fingerprint` names in the store. Call `run` inside
    `with runner:`, which holds the connection to a cluster.
    """

    def __init__(
        self, X: Any, fingerprint: str, out_dir: Path, n_jobs: int, scheduler: str | None
    ) -> None:
        self.X, self.out_dir, self.n_jobs, self.scheduler = X, out_dir, n_jobs, scheduler
        self.store = Store(out_dir, fingerprint)
        self._cluster: Cluster | None = None
        self._open = ExitStack()

    def __enter__(self) -> Self:
        check_writable(self.store.folder)
        if self.scheduler:
            try:
                from sldal.engine.cluster import Cluster
            except ImportError:
                raise InputError(
                    "scheduler needs Dask. Install the extra: pip install '.[dask]'"
                ) from None
            cluster = Cluster(self.scheduler, self.X, execute)
            self._cluster = self._open.enter_context(closing(cluster))
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._open.close()
        self._cluster = None
        if kind is KeyboardInterrupt:
            print(
                f"\nInterrupted. Finished work is kept in {self.out_dir}: "
                "run the same again to resume.",
                file=sys.stderr,
            )

    def get(self, unit: Unit) -> Arrays:
        """The unit's result, computed here and now if it is not stored."""
        result = self.store.load(unit)
        if result is None:
            _, result = execute(self.X, self._job(0, unit))
            self.store.save(unit, result)
        return result

    def run(self, units: Iterable[Unit], label: str) -> None:
        """Compute and store those of `units` that are missing or damaged."""
        distinct = {unit.key: unit for unit in units}.values()
        todo = [unit for unit in distinct if self.store.load(unit) is None]
        if not todo:
            return
        jobs = (self._job(number, unit) for number, unit in enumerate(todo))
        results = self._cluster.map(jobs) if self._cluster else self._map(jobs)
        # Plain tqdm shows in JupyterLab and, through papermill, in a terminal; tqdm.auto does not.
        done = len(distinct) - len(todo)
        bar = tqdm(desc=label, total=len(distinct), initial=done, mininterval=1, ncols=80)
        with bar, closing(results):
            for number, result in results:
                self.store.save(todo[number], result)
                bar.update()

    def _map(self, jobs: Iterable[Job]) -> Results:
        # Processes, not threads, and no batching: a kill then loses only the units in flight.
        pool = Parallel(
            self.n_jobs,
            "loky",
            "generator_unordered",
            batch_size=1,
            initializer=_die_with,
            initargs=(os.getpid(),),
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*adjusting the input task iterator")
            yield from pool(delayed(execute)(self.X, job) for job in jobs)

    def _job(self, number: int, unit: Unit) -> Job:
        return number, unit.function, self._filled(list(unit.arguments))

    def _filled(self, argument: Any) -> Any:
        if isinstance(argument, list):
            return [self._filled(item) for item in argument]
        return self.get(argument) if isinstance(argument, Unit) else argument
