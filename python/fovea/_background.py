"""Threads for the runs that `start_async` begins."""

import concurrent.futures
import os
import threading
from collections.abc import Callable
from typing import TypeAlias

from fovea._errors import CancelledError

Job: TypeAlias = concurrent.futures.Future[None]

# A thread is started only when none is idle, so there are as many as runs have ever overlapped.
_MOST_THREADS = 1024


class _Workers:
    def __init__(self) -> None:
        self.pool = concurrent.futures.ThreadPoolExecutor(_MOST_THREADS, "fovea")
        self.running: dict[Job, int | None] = {}  # with the thread that has taken it


_workers = _Workers()


def launch(work: Callable[[], None]) -> Job:
    job, running = Job(), _workers.running

    def perform() -> None:
        running[job] = threading.get_ident()
        try:
            work()
        except BaseException as error:
            job.set_exception(error)
        else:
            job.set_result(None)
        finally:
            running.pop(job, None)

    running[job] = None
    try:
        _workers.pool.submit(perform)
    except RuntimeError:
        del running[job]
        raise
    return job


def wait(job: Job, seconds: float | None) -> bool:
    """Whether the job has ended by then; its failure is raised. A job cannot wait for itself."""
    if _workers.running.get(job) == threading.get_ident():
        return True
    if not job.done() and not concurrent.futures.wait([job], seconds).done:
        return False
    job.result()
    return True


def _start_anew() -> None:
    global _workers
    lost, _workers = _workers.running, _Workers()
    for job in lost:
        if not job.done():
            job.set_exception(CancelledError("the run stayed behind in the process that forked"))


os.register_at_fork(after_in_child=_start_anew)
