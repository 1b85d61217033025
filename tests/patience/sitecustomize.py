"""Python runs this in each process that a test starts. tests/conftest.py says why."""

import contextlib
import os

with contextlib.suppress(ImportError):  # in another program's Python
    from trundle.hal import guardian

    guardian.FREEZE_S = float(os.environ["TESTS_FREEZE_S"])
