"""Installed outside the checkout, getgo runs the main job."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def call(*command, cwd):
    ran = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def from_a_wheel(source, pip):
    call(*pip, "wheel", "--no-deps", "--wheel-dir", "dist", ".", cwd=source)
    return next(source.glob("dist/*.whl"))


def from_a_git_url(source, pip):
    call("git", "init", cwd=source)
    call("git", "add", ".", cwd=source)
    call(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.test",
        "commit",
        "-m",
        "test",
        cwd=source,
    )
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [from_a_wheel, from_a_git_url])
def test_an_installed_copy_runs_the_demo_and_the_command(package, tmp_path):
    source, home, pip = tmp_path / "source", tmp_path / "home", [sys.executable, "-m", "pip"]
    for folder in ("getgo", "backends"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    shutil.copytree(ROOT / "examples", home)
    call(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=home)
    python = home / "venv/bin/python"
    call(*pip, "--python", python, "install", "--no-deps", package(source, pip), cwd=home)
    shutil.rmtree(source)
    # The dependencies are borrowed. A path in a .pth file does not bring the editable install with it.
    (packages,) = home.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    assert call(python, "-c", "import getgo.backends as b; print(b.__file__)", cwd=home).startswith(str(home))
    assert (packages / "getgo/py.typed").exists()
    assert len([json.loads(line) for line in call(python, "demo.py", cwd=home).splitlines()]) == 24
    assert call(python, "-c", "import getgo.backends; print('found')", cwd=ROOT) == "found\n"
    assert "run" in call(home / "venv/bin/getgo", "--help", cwd=home)
