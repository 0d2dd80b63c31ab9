import os
import signal
import threading

import numpy as np
import pytest

from audiolect.runtime.memory import Lazy


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_makes_a_value_that_another_thread_was_making():
    inside, forked, parent = threading.Event(), threading.Event(), os.getpid()

    def make():
        if os.getpid() == parent:
            inside.set()
            forked.wait()
        return np.arange(3)

    value = Lazy(make)
    thread = threading.Thread(target=value.get)
    thread.start()
    inside.wait()
    if not (child := os.fork()):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(30)
        os._exit(int(value.get().sum()))
    forked.set()
    thread.join()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
