"""A Dask cluster of real processes on this machine, started as users start one."""

import os
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace


@contextmanager
def running_cluster(folder, workers=2):
    from distributed import Client

    file, processes = str(folder / "scheduler.json"), []

    def start(*words):
        private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *words, *private, "--scheduler-file", file]
        # Another working folder than the client's, as on another machine.
        processes.append(subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL))

    def add_worker():
        start("worker", "--nthreads", "1", "--no-nanny", "--memory-limit", "0")

    environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)}
    try:
        start("scheduler", "--port", "0")
        for _ in range(workers):
            add_worker()
        with Client(scheduler_file=file, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
            yield SimpleNamespace(
                address=client.scheduler.address, file=file, client=client, add_worker=add_worker
            )
    finally:
        for process in processes:
            process.kill()
            process.wait()
