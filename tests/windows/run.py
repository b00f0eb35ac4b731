"""`make test-windows`: installs getgo in Windows' CPython, and tests it under Wine. Arguments go to pytest.

It needs wine, micromamba, uv and ld, and keeps all that it makes in build/windows.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests"))

from servers import PostgresServer, RedisServer  # noqa: E402

HOME = ROOT / "build/windows"
PYTHON = HOME / "python"
WINE = ["wine", PYTHON / "python.exe", "-P"]
VERSION = "3.11"
"""Wine 8 crashes on Python 3.12."""


def call(*command):
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)


def wine(*command):
    """Its output goes through a pipe, as Wine cannot hand every kind of file to a Windows program."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=ROOT, bufsize=0, **streams) as process:
        while chunk := process.stdout.read(4096):
            os.write(1, chunk)
    return process.returncode


def set_up():
    if lacking := [each for each in ("wine", "micromamba", "uv", "ld") if not shutil.which(each)]:
        sys.exit(f"install {' and '.join(lacking)} first. Debian has Wine as the packages wine and wine64.")
    lock, installed = ROOT / "requirements.lock", HOME / "requirements.lock"
    if not (PYTHON / "python.exe").exists():
        conda = ["--platform", "win-64", "-c", "conda-forge", f"python={VERSION}"]
        call("micromamba", "create", "--quiet", "--yes", "--prefix", PYTHON, *conda)
    if not installed.exists() or installed.read_bytes() != lock.read_bytes():
        install = ["uv", "pip", "install", "--quiet", "--target", PYTHON / "Lib/site-packages"]
        install += ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", VERSION]
        call(*install, "pip", "-r", lock)
        call("wine", "winecfg", "-v", "win10")
        # Wine 8 lacks the DLL that Rust and BoringSSL take random bytes from. This one forwards the call.
        if not (dll := HOME / "wine/drive_c/windows/system32/bcryptprimitives.dll").exists():
            (exports := HOME / "random.def").write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
            call("ld", "-m", "i386pep", "--shared", "-e", "0", "-o", dll, exports)
        shutil.copy(lock, installed)
    with tempfile.TemporaryDirectory(dir=HOME) as source:
        for folder in ("getgo", "backends"):
            shutil.copytree(ROOT / folder, Path(source, folder))
        for file in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(ROOT / file, source)
        call("uv", "build", "--quiet", "--wheel", "--out-dir", source, source)
        # Windows' own pip, as only that makes getgo.exe.
        options = ["--quiet", "--no-index", "--no-deps", "--force-reinstall", "--no-compile"]
        if wine(
            *WINE, "-m", "pip", "install", *options, *(f"Z:{each}" for each in Path(source).glob("*.whl"))
        ):
            sys.exit("getgo could not be installed")


def main(arguments):
    for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED", "GETGO_NO_SKIP"):
        os.environ.pop(name, None)
    os.environ.update(
        WINEPREFIX=str(HOME / "wine"),
        WINEDEBUG="-all",
        PYTHONPYCACHEPREFIX=f"Z:{HOME}/bytecode",
        WINEPATH=";".join(f"Z:{PYTHON / each}".replace("/", "\\") for each in ("", "Scripts", "Library/bin")),
    )
    set_up()
    with PostgresServer() as postgres, RedisServer() as redis:
        os.environ.update(LENT_POSTGRES=postgres.new_database(), LENT_REDIS=redis.url, PYTHONUTF8="1")
        options = [
            "-q",
            "-p",
            "windows.wine",
            "--color=no",
            "-p",
            "no:cacheprovider",
            "-o",
            "python_files=test_*.py on_windows.py",
        ]
        options += ["-n", "2"]  # A test that hangs ends its process, which is then replaced.
        failed = wine(*WINE, "-m", "pytest", *options, *arguments)
    del os.environ["PYTHONPYCACHEPREFIX"], os.environ["PYTHONUTF8"]
    if not arguments:
        failed |= subprocess.call([sys.executable, "-m", "pytest", "-q", ROOT / "tests/windows/console.py"])
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
