"""Sets scanpaint up in .venv, with whatever the machine lacks, and then runs it, tests it or bundles it.

python3 packaging/bootstrap.py run [ARGUMENTS FOR scanpaint]
python3 packaging/bootstrap.py test [ARGUMENTS FOR pytest]
python3 packaging/bootstrap.py bundle
python3 packaging/bootstrap.py install
"""

import hashlib
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PIP = (str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
IS_DEBIANS_PYTHON = sys.base_prefix == "/usr"
TORCH = "torch==2.13.0"
TORCH_BUILDS = "https://download.pytorch.org/whl"
WINDOW_PACKAGES = (
    *("libgl1", "libegl1", "libglx-mesa0", "libgl1-mesa-dri", "libdbus-1-3", "libfontconfig1", "fonts-dejavu-core"),
    *("libxkbcommon-x11-0", "libxcb-cursor0", "libxcb-icccm4", "libxcb-image0", "libxcb-keysyms1", "libxcb-shape0"),
    *("libxcb-render-util0", "libxcb-xinerama0", "libglib2.0-0"),
)


def call(*command: object) -> None:
    if status := subprocess.call([str(word) for word in command]):
        sys.exit(status)


def install_system_packages(wanted: list[str]) -> None:
    """On Debian and Ubuntu. Windows and macOS need none, and other Linux desktops come with them."""
    if not shutil.which("apt-get"):
        return
    listing = ["dpkg-query", "--show", "--showformat=${db:Status-Abbrev} ${Package} ${Provides}\n"]
    lines = subprocess.check_output(listing, text=True).replace(",", " ").splitlines()
    installed = {word for line in lines if line.startswith("ii") for word in line.split()}
    if missing := [package for package in wanted if package not in installed]:
        print("Installing system packages:", *missing, flush=True)
        apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        call(*apt, "update")
        call(*apt, "install", "--yes", "--no-install-recommends", *missing)


def torch_arguments() -> list[str]:
    """The default build brings gigabytes of CUDA on Linux, and none on Windows, whatever the machine has."""
    has_nvidia = bool(shutil.which("nvidia-smi"))
    build = {("linux", False): "cpu", ("win32", True): "cu130"}.get((sys.platform, has_nvidia))
    return [TORCH, "--retries", "0", "--extra-index-url", f"{TORCH_BUILDS}/{build}"] if build else [TORCH]


def install(for_tests: bool) -> None:
    needed = [*WINDOW_PACKAGES, *["xvfb"] * for_tests]
    install_system_packages(needed if find_spec("ensurepip") else [*needed, "python3-venv"])
    recipe = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp, extras = VENV / "installed.txt", "all,dev" if for_tests else "all"
    if stamp.exists() and stamp.read_text().startswith(f"{recipe} {extras}"):
        return
    print(f"Installing into {VENV}. The first time, this takes a few minutes.", flush=True)
    call(sys.executable, "-m", "venv", VENV)
    call(*PIP, "--no-deps", *torch_arguments())
    call(*PIP, "--editable", f"{ROOT}[dev]" if for_tests else ROOT)
    for requirement, extra in install_extras().items():
        print(f"Skipped {requirement}, of the extra '{extra}': no wheel was found for this Python and machine.")
    stamp.write_text(f"{recipe} {extras}")


def install_extras() -> dict[str, str]:
    """Installs the optional libraries, and returns those that have no wheel here, each with its extra."""
    import tomllib  # not at the top, where an old Python would fail before it is told why

    extras = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
    del extras["dev"]
    wanted = {one: extra for extra, listed in extras.items() for one in listed if not one.startswith("scanpaint")}

    def installs(*requirements: str) -> bool:
        return not subprocess.run([*PIP, "--only-binary", ":all:", *requirements], capture_output=True).returncode

    return {} if installs(*wanted) else {one: extra for one, extra in wanted.items() if not installs(one)}


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file runs before any installer has checked
        sys.exit("scanpaint needs Python 3.11 or newer")
    verb, *arguments = sys.argv[1:] or [""]
    if verb not in ("run", "test", "bundle", "install"):
        sys.exit(__doc__)
    install(for_tests=verb != "run")
    if verb == "run":
        call(PYTHON, "-m", "scanpaint", *arguments)
    elif verb == "bundle":
        os.chdir(ROOT)
        install_system_packages(
            ["binutils", f"libpython3.{sys.version_info.minor}"] if IS_DEBIANS_PYTHON else ["binutils"]
        )
        call(PYTHON, "-m", "PyInstaller", "--noconfirm", "packaging/scanpaint.spec", *arguments)
    elif verb == "test":
        os.chdir(ROOT)
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests share the cores by running in two processes
        call(PYTHON, "-m", "pytest", *(arguments or ["--numprocesses", "2", "--dist", "worksteal"]))


if __name__ == "__main__":
    main()
