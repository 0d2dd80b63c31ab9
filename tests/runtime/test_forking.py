import os
import signal
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import pytest

from audiolect.runtime import parallel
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
        "parallel.LEAST_FORKED_SECONDS = 0\n" + body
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
parallel.LEAST_FORKED_SECONDS = 1e9
run(lambda n: n)
parallel.LEAST_FORKED_SECONDS = 0
time.sleep(0.1)
run(lambda n: os._exit(1) if n == 200 and os.getpid() != parent else n)
threading.Thread(target=time.sleep, args=[60], daemon=True).start()
run(lambda n: n)
"""
    lines = start(body).communicate(timeout=120)[0].splitlines()
    assert lines == ["True True True", "True False False", "True True False", "True False False"]


@linux_only
def test_work_that_is_done_meanwhile_borrows_a_core_and_falls_back_on_the_parent():
    body = """
gate = os.pipe()
with parallel.meanwhile(lambda: os.read(gate[0], 1), 3) as result:
    print(parallel.thread_count(3), os.write(gate[1], b"x"), result().decode())
with parallel.meanwhile(lambda: time.sleep(600), 2):
    pass
for work, jobs in ((os.getpid, 2), (os.getpid, 1), (lambda: parent if os.getpid() == parent else os._exit(1), 2)):
    with parallel.meanwhile(work, jobs) as result:
        print(result() != parent)
"""
    assert start(body).communicate(timeout=120)[0].splitlines() == ["2 1 x", "True", "False", "False"]


@linux_only
def test_a_lent_core_joins_a_map_that_is_under_way():
    body = """
gate = os.pipe()
def work(number):
    if number == 2:
        os.write(gate[1], b"x")
        while parallel._is_core_lent():
            time.sleep(0.01)
    return int(parallel.in_thread_pool())
with parallel.meanwhile(lambda: os.read(gate[0], 1), 2):
    print(*parallel.map_in_order(work, range(6), 2))
"""
    assert start(body).communicate(timeout=120)[0] == "0 0 0 1 1 1\n"


@linux_only
def test_a_map_works_in_a_daemon_which_may_have_no_children():
    body = """
import multiprocessing
def total(count):
    return sum(parallel.map_in_order(abs, range(count), 2, forked=True))
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(total, [100]))
"""
    assert start(body).communicate(timeout=120)[0] == "4950\n"


@pytest.mark.parametrize(("jobs", "items", "inside"), [(1, 3, 1), (2, 1, 2), (2, 4, 1)])
def test_maps_inside_a_map_keep_to_its_threads(jobs, items, inside):
    assert set(parallel.map_in_order(lambda _: parallel.thread_count(8), range(items), jobs)) == {inside}
    assert parallel.thread_count(8) == 8


@linux_only
def test_forked_processes_end_with_a_parent_that_is_killed():
    body = (
        "list(parallel.map_in_order(lambda n: n and (print(n), time.sleep(600)), range(8), 2, forked=True))"
    )
    with start(body) as process:
        assert process.stdout.readline() and process.stdout.readline()
        process.kill()
        process.communicate(timeout=120)  # The pipe closes when the last of them has ended.
