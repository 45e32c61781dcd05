"""What pip calls to build graphopt (PEP 517). It runs make and packs the result, so it needs no other package.

Usage: build_backend.py FOLDER    puts a wheel there
"""

from __future__ import annotations

import base64
import hashlib
import os
import re
import stat
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSION = re.findall(r'#define GRAPHOPT_VERSION "(.*)"', (ROOT / "lib/graphopt.h").read_text("utf-8"))[0]
NAME = f"graphopt-{VERSION}"
# The module calls the library through ctypes, so one wheel serves every version of Python.
TAG = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
METADATA = f"""\
Metadata-Version: 2.2
Name: graphopt
Version: {VERSION}
Summary: An optimizer for TensorFlow graphs
Requires-Python: >=3.9
Classifier: Typing :: Typed
"""
WHEEL = f"""\
Wheel-Version: 1.0
Generator: graphopt
Root-Is-Purelib: false
Tag: {TAG}
"""


def stripped(binary: Path, scratch: Path) -> bytes:
    subprocess.run([os.environ.get("STRIP", "strip"), "--strip-unneeded", "-o", scratch, binary], check=True)
    return scratch.read_bytes()


def built_files() -> dict[str, bytes]:
    build = os.environ.get("BUILD", "build")
    subprocess.run(["make", "--silent", f"-j{len(os.sched_getaffinity(0))}", f"BUILD={build}"], cwd=ROOT, check=True)
    folder = ROOT / build
    scratch = folder / "stripped"
    files = {f"{NAME}.data/scripts/graphopt": stripped(folder / "graphopt", scratch)}
    for path in sorted((folder / "python/graphopt").iterdir()):
        if path.is_file():
            files[f"graphopt/{path.name}"] = stripped(path, scratch) if ".so" in path.suffixes else path.read_bytes()
    return files


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    files = built_files()
    files[f"{NAME}.dist-info/METADATA"] = METADATA.encode()
    files[f"{NAME}.dist-info/WHEEL"] = WHEEL.encode()
    record = f"{NAME}.dist-info/RECORD"
    files[record] = ("".join(record_line(*file) for file in files.items()) + f"{record},,\n").encode()

    wheel_name = f"{NAME}-{TAG}.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel_name), "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | (0o755 if "/scripts/" in name else 0o644)) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel_name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    archive = Path(sdist_directory, f"{NAME}.tar.gz").resolve()
    package_info = f"--add-virtual-file={NAME}/PKG-INFO:{METADATA}"
    subprocess.run(["git", "archive", f"--prefix={NAME}/", package_info, "-o", archive, "HEAD"], cwd=ROOT, check=True)
    return archive.name


if __name__ == "__main__":
    print(Path(sys.argv[1], build_wheel(sys.argv[1])))
