"""Choosing where the portable maps run: on this machine's threads, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from audiolect.core.errors import import_extra
from audiolect.runtime import parallel

Options = ParamSpec("Options")
Result = TypeVar("Result")
Cluster = Any
"""A scheduler's address, its scheduler file, or a Dask client or cluster. None is this machine's threads."""


@contextmanager
def on_cluster(cluster: Cluster) -> Iterator[None]:
    """Run the heavy steps of the functions and estimators inside a `with` block on a cluster's workers.

    Parameters
    ----------
    cluster : str, path, Dask client, Dask cluster or None
        A scheduler's address, its scheduler file, or an object that leads to it. None is this machine's threads.

    Examples
    --------
    >>> client = None  # Or a `distributed.Client`, or "tcp://127.0.0.1:8786".
    >>> with audiolect.on_cluster(client):
    ...     units = audiolect.AcousticUnits(4, n_rounds=1).fit(["night.wav"])
    """
    if cluster is None:
        yield
        return
    import_extra("distributed", "cluster")
    from audiolect.runtime.workers import Workers, connect

    with ExitStack() as stack:
        token = parallel.remote_pool.set(partial(Workers, connect(cluster, stack), WeakKeyDictionary()))
        stack.callback(parallel.remote_pool.reset, token)
        yield


def clustered(task: Callable[Options, Result]) -> Callable[Options, Result]:
    """Run a task on the cluster that its keyword `cluster` names."""

    @wraps(task)
    def run(*arguments: Options.args, **options: Options.kwargs) -> Result:
        with on_cluster(options.get("cluster")):
            return task(*arguments, **options)

    return run
