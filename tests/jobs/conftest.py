import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def sh(tmp_path):
    """Runs shell commands in an empty folder, but for a link to the examples."""
    (tmp_path / "examples").symlink_to(Path(__file__).parents[2] / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(commands, status=0, **variables):
        environment = os.environ | {"PATH": path} | variables
        done = subprocess.run(
            ["sh", "-ec", commands], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done

    return run
