"""Pack an installation as the wheel `spillway-gpu`, and print the wheel's path.

pip puts the programs themselves on the PATH, so no interpreter stands between them and their
caller's signals, arguments or exit status.
"""

import argparse
import base64
import csv
import hashlib
import io
import mmap
import os
import platform
import re
import stat
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

NAME = "spillway_gpu"
DOCUMENTS = Path("share/doc/spillway")

# `pip install --target` drops a wheel's `lib`, which it takes for its own.
PLACES = {
    "bin": "scripts",
    "lib/spillway": "data/libexec/spillway",
    "lib/cmake": "data/share/cmake",
    "share": "data/share",
}


@dataclass(frozen=True)
class Member:
    name: str
    contents: bytes | Path

    def read(self) -> bytes:
        return self.contents.read_bytes() if isinstance(self.contents, Path) else self.contents

    def mode(self) -> int:
        runs = isinstance(self.contents, Path) and os.access(self.contents, os.X_OK)
        return stat.S_IFREG | (0o755 if runs else 0o644)


def files_under(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*") if file.is_file())


def version_of(stage: Path) -> str:
    return subprocess.check_output([stage / "bin/spillway", "--version"], text=True).split()[-1]


def glibc_minors(file: Path) -> list[int]:
    """The N of each version of glibc, 2.N, that a program or a library asks for."""
    with file.open("rb") as opened:
        if opened.read(4) != b"\x7fELF":
            return []
        with mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as contents:
            return [int(minor) for minor in re.findall(rb"\0GLIBC_2\.([0-9]+)", contents)]


def tag_of(stage: Path) -> str:
    minor = max(minor for file in files_under(stage) for minor in glibc_minors(file))
    return f"py3-none-manylinux_2_{minor}_{platform.machine()}"


def installed(stage: Path, data: str) -> list[Member]:
    return [
        Member(f"{data}/{place}/{file.relative_to(stage / folder)}", file)
        for folder, place in PLACES.items()
        for file in files_under(stage / folder)
    ]


def description(stage: Path, info: str, version: str, tag: str) -> list[Member]:
    documents = stage / DOCUMENTS
    licences = [documents / "LICENSE", documents / "NOTICE", *files_under(documents / "licenses")]
    metadata = [
        "Metadata-Version: 2.4",
        "Name: spillway-gpu",
        f"Version: {version}",
        "Summary: Explains, fits and tunes GPU kernels, and compiles C++ AMP",
        "License: Apache-2.0; NOTICE gives the terms of what is linked",
        *(f"License-File: {file.relative_to(documents)}" for file in licences),
        "Requires-Dist: nvidia-cuda-nvdisasm>=13",
        "Description-Content-Type: text/markdown",
        "",
        (documents / "README.md").read_text(encoding="utf-8"),
    ]
    wheel = f"Wheel-Version: 1.0\nGenerator: spillway\nRoot-Is-Purelib: false\nTag: {tag}\n"
    return [
        *(Member(f"{info}/licenses/{file.relative_to(documents)}", file) for file in licences),
        Member(f"{info}/METADATA", "\n".join(metadata).encode()),
        Member(f"{info}/WHEEL", wheel.encode()),
    ]


def record_of(members: list[Member], name: str) -> Member:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for member in members:
        contents = member.read()
        digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=")
        rows.writerow([member.name, f"sha256={digest.decode()}", len(contents)])
    rows.writerow([name, "", ""])
    return Member(name, text.getvalue().encode())


def pack(stage: Path, folder: Path, level: int) -> Path:
    version, tag = version_of(stage), tag_of(stage)
    info = f"{NAME}-{version}.dist-info"
    members = installed(stage, f"{NAME}-{version}.data") + description(stage, info, version, tag)
    folder.mkdir(parents=True, exist_ok=True)
    wheel = folder / f"{NAME}-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for member in [*members, record_of(members, f"{info}/RECORD")]:
            entry = zipfile.ZipInfo(member.name)
            entry.external_attr = member.mode() << 16
            archive.writestr(entry, member.read(), zipfile.ZIP_DEFLATED, level)
    return wheel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", type=Path, help="the prefix that `cmake --install` was given")
    parser.add_argument("folder", type=Path, help="where the wheel goes")
    parser.add_argument("--level", type=int, choices=range(10), default=9, help="of compression")
    options = parser.parse_args()
    if not (options.stage / DOCUMENTS).is_dir():
        sys.exit(f"{options.stage} holds no installation of Spillway")
    print(pack(options.stage, options.folder, options.level))


if __name__ == "__main__":
    main()
