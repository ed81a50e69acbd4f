"""The first release as a baseline, taken from this repository's history."""

import atexit
import shutil
import subprocess
import sys
import tarfile
import tempfile
from functools import cache
from importlib import import_module
from io import BytesIO
from pathlib import Path

COMMIT = "b3dbebe"


@cache
def release():
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    command = ["git", "archive", "--prefix=concordant_release/", f"{COMMIT}:src/concordant"]
    archive = subprocess.check_output(command, cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    sys.path.append(folder)
    return import_module("concordant_release")
