"""What every core function promises its caller."""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from scipy import sparse

from llmrec.core import Sampler, compare_lists, profile_features, ranking_metrics, top_k

ONES, IDS, EYE = np.ones((2, 3)), np.array([[0, 1], [1, 0]]), sparse.eye_array(2, format="csr")


def damaged(part, values):
    matrix = EYE.copy()
    setattr(matrix, part, np.array(values, getattr(matrix, part).dtype))
    return matrix


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: top_k(ONES[0], ONES, 1), "2-D"),
        (lambda: top_k(ONES, ONES.T, 1), "one positive length"),
        (lambda: top_k(ONES, ONES * np.nan, 1), "finite"),
        (lambda: top_k(ONES * 1e200, ONES * 1e200, 1), "small enough"),
        (lambda: top_k(ONES, ONES * 1j, 1), "real numbers"),
        (lambda: top_k([["a"]], ONES, 1), "real numbers"),
        (lambda: top_k(None, ONES, 1), "2-D"),
        (lambda: top_k(ONES, ONES, 0), "at least 1"),
        (lambda: top_k(ONES, ONES, 1.5), "whole number"),
        (lambda: top_k(ONES, ONES, 10**12), "below"),
        (lambda: top_k(ONES, ONES, 1, exclude=sparse.eye_array(3)), "exclude has shape"),
        (lambda: top_k(ONES, ONES, 1, exclude=ONES), "sparse"),
        (lambda: compare_lists(IDS, IDS[:1]), "different shapes"),
        (lambda: compare_lists(IDS, IDS * 0.5), "integers"),
        (lambda: compare_lists(IDS, IDS * 0), "twice"),
        (lambda: compare_lists(IDS, IDS - 2), "padding"),
        (lambda: compare_lists(IDS[:, :0], IDS[:, :0]), "places"),
        (lambda: compare_lists(IDS, IDS, p=1), "between 0 and 1"),
        (lambda: compare_lists(IDS, IDS, p=np.nan), "between 0 and 1"),
        (lambda: compare_lists(IDS, IDS, p="high"), "between 0 and 1"),
        (lambda: ranking_metrics(IDS + 1, EYE, 2), "not in 0..2"),
        (lambda: ranking_metrics(IDS[:1], EYE, 2), "1 lists"),
        (lambda: profile_features(ONES), "sparse"),
        (lambda: profile_features(EYE * np.inf), "finite"),
        (lambda: profile_features(EYE, neighbors=0), "neighbors"),
        (lambda: profile_features(EYE, min_overlap=-1), "min_overlap"),
        (lambda: profile_features(damaged("indices", [0, 9])), "malformed"),
        (lambda: profile_features(damaged("indptr", [0, 9, 2])), "malformed"),
        (lambda: profile_features(damaged("data", [1])), "malformed"),
        (lambda: Sampler(EYE).negatives([2], seed=0), "not in 0..2"),
        (lambda: Sampler(sparse.csr_array(ONES)).negatives([0], seed=0), "every item"),
        (lambda: Sampler(EYE).positives([0], seed=-1), "seed"),
    ],
)
def test_bad_input_is_a_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_importing_the_core_loads_nothing_heavy():
    code = "import sys, llmrec.core; print({'torch', 'polars', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_python_runs_while_a_kernel_does():
    """With no forced switches, this thread resumes only if the kernel gives up the GIL."""
    from llmrec import _core

    vectors, done = np.ones((8000, 64), np.float32), []
    _core.top_k(vectors[:1], vectors[:1], 1, None)
    worker = threading.Thread(target=lambda: done.append(_core.top_k(vectors, vectors, 1, None)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        worker.start()
        overlapped = not done
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert overlapped


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_use_threads():
    code = """if True:
        import os, signal, numpy as np, llmrec.core as core
        with core.limits(2):
            core.top_k(np.eye(300), np.eye(300), 1)
            if os.fork() == 0:
                signal.alarm(20)
                print(core.top_k(np.eye(300), np.eye(300), 1)[0][-1, 0])
            else:
                os.wait()
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "299"
