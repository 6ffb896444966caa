"""A manifest of whole programs, with a table for each.

[blur]
folder = "../examples"                  # relative to the manifest; it is copied first
within = "."                            # where in that folder the commands run
build = ["nvcc", "-O3", "-arch=native", "blur.cu", "-o", "blur"]
run = ["./blur"]
other_size = ["2201", "1501"]           # arguments for a size that is not tuned
options = []                            # for Spillway: -D and -I that no makefile has
passes = "PASS"                         # a regular expression that its output must match
fails = "FAIL"                          # and one that it must not
"""

import os
import re
import shutil
import subprocess
import time
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

LONGEST_STEP_SECONDS = 300


@dataclass
class Program:
    name: str
    folder: Path
    build: list[str]
    run: list[str]
    other_size: list[str] = field(default_factory=list)
    within: str = "."
    options: list[str] = field(default_factory=list)
    passes: str = "PASS"
    fails: str = "FAIL"

    def copy_to(self, place: Path) -> Path:
        """Gives the folder in which the commands run."""
        return Path(shutil.copytree(self.folder, place), self.within)

    def accepts(self, output: str) -> bool:
        return bool(re.search(self.passes, output)) and not re.search(self.fails, output)


def read_manifest(manifest: Path, only: list[str]) -> list[Program]:
    tables = tomllib.loads(manifest.read_text(encoding="utf-8-sig"))
    return [
        Program(name, **{**tables[name], "folder": manifest.parent / tables[name]["folder"]})
        for name in only or tables
    ]


def run(
    command: list[str], folder: Path, text: str = "", statuses: tuple[int, ...] = (0,)
) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        command,
        cwd=folder,
        input=text,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
        timeout=LONGEST_STEP_SECONDS,
    )
    if done.returncode not in statuses:
        done.check_returncode()
    return done


def print_peak(name: str, command: list[str], folder: Path) -> str:
    """The peak is that of the largest process under the command. Gives the command's output."""
    start = time.monotonic()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{name} failed")
    print(f"{name}: {usage.ru_maxrss >> 10} MiB, {time.monotonic() - start:.0f} s")
    return output
