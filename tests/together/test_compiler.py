"""Compiling a kernel and its callees as one program."""

import gc

import numba
import pytest

from trundle.sim import pipeline


def compile_diamond():
    """Two callers share a callee, and the first to be met is not the deepest."""
    jitable = numba.extending.register_jitable(pipeline_class=pipeline.Pipeline)

    @jitable
    def half(x):
        if x < 0:
            raise ValueError("negative")
        return x / 2

    @jitable
    def quarter(x):
        return half(half(x))

    return numba.njit(pipeline_class=pipeline.Pipeline)(lambda x: half(x) + quarter(x) + max(x, 1.0))


@pytest.mark.parametrize("checked", [True, False])
def test_callees_are_linked_on_any_release_and_the_wait_is_explained_once(checked, monkeypatch, caplog):
    monkeypatch.setattr(pipeline, "CHECKED_RELEASES", pipeline.CHECKED_RELEASES if checked else [(0, 0)] * 2)
    pipeline._announce.cache_clear()
    kernel = compile_diamond()
    assert kernel(8.0) == 14.0
    with pytest.raises(ValueError, match="negative"):
        kernel(-1.0)
    assert caplog.text.count("Compiling") == 1 and gc.isenabled()
