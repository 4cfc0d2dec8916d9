"""Running the same work with release 0.1.0, from this repository's history."""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

RELEASE = "700efed"
HERE = Path(__file__).parent


def in_release(module: str, call: str):
    """What a call into a benchmark's module returns there, by way of JSON."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=HERE.parent, capture_output=True, check=True)
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        command = [sys.executable, "-c", f"import json, {module}; print(json.dumps({module}.{call}))"]
        environment = os.environ | {"PYTHONPATH": str(Path(folder) / "src")}
        return json.loads(subprocess.check_output(command, cwd=HERE, env=environment))
