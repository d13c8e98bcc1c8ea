"""What differs between POSIX and Windows in tests of processes and files."""

import os

import pytest


def posix_only(reason):
    return pytest.mark.skipif(os.name != "posix", reason=f"POSIX only: {reason}")


KILLED = "killed by SIGKILL" if os.name == "posix" else "it exited during the fit"
ENDINGS = [pytest.param("ctrl-c", marks=posix_only("SIGINT stands in for Ctrl-C")), "kill"]
