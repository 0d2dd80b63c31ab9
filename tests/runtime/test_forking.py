import os
import signal
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import pytest

from audiolect.runtime.locks import cached_property
from audiolect.runtime.memory import Lazy

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="maps fork only on Linux")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("kind", ["lazy", "property"])
def test_a_forked_process_makes_a_value_that_another_thread_was_making(kind):
    inside, forked, parent = threading.Event(), threading.Event(), os.getpid()

    def make():
        if os.getpid() == parent:
            inside.set()
            forked.wait()
        return np.arange(3)

    class Owner:
        @cached_property
        def value(self):
            return make()

    get = Lazy(make).get if kind == "lazy" else partial(getattr, Owner(), "value")
    thread = threading.Thread(target=get)
    thread.start()
    inside.wait()
    if not (child := os.fork()):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(30)
        os._exit(int(get().sum()))
    forked.set()
    thread.join()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3


def start(body):
    """In a new process, which has one thread as the command line's has."""
    script = (
        "import os, sys, threading, time\nfrom audiolect.runtime import parallel\nparent = os.getpid()\n"
        + body
    )
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(
        [sys.executable, "-u", "-c", script], env=environment, stdout=subprocess.PIPE, text=True
    )


@linux_only
def test_a_forked_map_keeps_the_order_and_falls_back_on_threads():
    body = """
def run(work):
    found = list(parallel.map_in_order(lambda n: (work(n), os.getpid()), range(400), 2, forked=True))
    print([n for n, _ in found] == list(range(400)), found[1][1] != parent, found[-1][1] != parent)

run(lambda n: n)
time.sleep(0.1)
run(lambda n: os._exit(1) if n == 200 and os.getpid() != parent else n)
threading.Thread(target=time.sleep, args=[60], daemon=True).start()
run(lambda n: n)
"""
    lines = start(body).communicate(timeout=120)[0].splitlines()
    assert lines == ["True True True", "True True False", "True False False"]


@linux_only
def test_forked_processes_end_with_a_parent_that_is_killed():
    body = (
        "list(parallel.map_in_order(lambda n: n and (print(n), time.sleep(600)), range(8), 2, forked=True))"
    )
    with start(body) as process:
        assert process.stdout.readline() and process.stdout.readline()
        process.kill()
        process.communicate(timeout=120)  # The pipe closes when the last of them has ended.
