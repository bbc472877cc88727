"""Worker processes with one thread each: more threads than cores is several times slower."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache
from typing import TypeVar

from tqdm import tqdm

from icl_robot.nodes.graph import ONE_THREAD
from icl_robot.policy import Policy

Job = TypeVar("Job")
Result = TypeVar("Result")


@lru_cache(maxsize=1)
def load_policy(name: str | None) -> Policy:
    """The policy of that name or the default, loaded once in each process."""
    return Policy.load() if name is None else Policy.load(name)


def run_jobs(
    function: Callable[[Job], Result], jobs: Sequence[Job], workers: int, label: str
) -> list[Result]:
    """The results in order, with a progress bar. One worker means this process."""
    if workers == 1:
        return [function(job) for job in tqdm(jobs, desc=label, unit="episode")]
    # Libraries read these as they load, so the workers must inherit them.
    before = {name: os.environ.get(name) for name in ONE_THREAD}
    os.environ.update(ONE_THREAD)
    # Neither OpenGL nor torch survives a fork.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    try:
        return list(tqdm(pool.map(function, jobs), desc=label, total=len(jobs), unit="episode"))
    finally:
        pool.shutdown(cancel_futures=True)
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
