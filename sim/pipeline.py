"""Has Numba compile a kernel and all that it calls as one program, once.

Left to itself, Numba optimises each function with everything below it, and makes machine code of that, which
nothing ever runs. A function ten calls deep is compiled ten times over, and that is half of the wait.
"""

import contextlib
import functools
import gc
import logging
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numba
from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, DefaultPassBuilder
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

# The libraries below override private methods. Any other release compiles in its own, slower way.
CHECKED_RELEASES = (0, 61), (0, 68)
_NEEDLESS = (NopythonRewrites, InlineClosureLikes)  # for array expressions and closures, which kernels lack

log = logging.getLogger(__name__)


class _Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _Part(_Unoptimised):
    """One called function, as LLVM code that waits to be linked."""

    codegen = SimpleNamespace(set_env=lambda name, env: None)  # without machine code there is nothing to set

    def finalize(self) -> None:
        self._finalized = True


class _Program(_Unoptimised):
    def finalize(self) -> None:
        *callees, _ = _callees_first(self, set())
        self._linking_libraries = callees[::-1]  # the linker drops a function that nothing has called yet
        super().finalize()

    def _optimize_final_module(self) -> None:
        """Numba would first inline everything unsimplified, to prune reference counts that kernels lack."""
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_unrolling = tuning.loop_vectorization = False  # the loops are short
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


def _callees_first(library: Any, seen: set[Any]) -> Iterator[Any]:
    seen.add(library)
    for callee in library._linking_libraries if isinstance(library, _Unoptimised) else ():
        if callee not in seen:
            yield from _callees_first(callee, seen)
    yield library


class Pipeline(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [it for it in manager.passes if it[0] not in _NEEDLESS]
        manager.finalize()
        return [manager]

    def compile_extra(self, function: Any) -> Any:
        _announce()
        state, (first, last) = self.state, CHECKED_RELEASES
        if first <= numba.version_info.short <= last:
            kind = _Part if state.flags.no_cpython_wrapper else _Program
            state.library = kind(state.targetctx.codegen(), function.__qualname__)
            state.library.enable_object_caching()
        with _without_collector():
            gc.collect(0)  # what the last function left, which is quicker than asking for more memory
            return super().compile_extra(function)


@functools.cache
def _announce() -> None:
    log.warning("Compiling the simulator. This takes about ten seconds, and is kept for next time.")


@contextlib.contextmanager
def _without_collector() -> Iterator[None]:
    """Compiling makes millions of objects that stay alive, and searching them for garbage takes seconds."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
