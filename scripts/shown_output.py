#!/usr/bin/env python3
"""Runs the commands that the manual shows, and puts what they print beneath them.

    scripts/shown_output.py build/bin/spillway [--check]

It takes each `console` block. The blocks of a page run in order, in one copy of examples/.
"""

import argparse
import difflib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"(?<=^```console\n).*?(?=^```$)", re.MULTILINE | re.DOTALL)
SKIPPED = 77


def has_the_manuals_toolkit() -> bool:
    found = json.loads(subprocess.check_output(["spillway", "doctor", "--format=json"]))
    tools = {tool["name"]: tool for tool in found["tools"] if tool["path"]}
    return "nvdisasm" in tools and "nvcc" in tools and "13.0" in tools["nvcc"]["version"]


def transcript(block: str, folder: Path) -> str:
    text = ""
    for command in re.findall(r"^\$ (.*)", block, re.MULTILINE):
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        text += f"$ {command}\n{done.stdout}"
    return text


def refreshed(page: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(ROOT / "examples", Path(scratch, "examples")))
        os.environ["XDG_CACHE_HOME"] = scratch
        return BLOCK.sub(lambda block: transcript(block[0], folder), page)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("spillway", type=Path)
    parser.add_argument("--check", action="store_true", help="only show what would change")
    arguments = parser.parse_args()
    os.environ["PATH"] = f"{arguments.spillway.resolve().parent}:{os.environ['PATH']}"
    if not has_the_manuals_toolkit():
        print("The manual shows what CUDA 13.0 makes, and that is not installed")
        return SKIPPED
    stale: list[str] = []
    for file in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        old = file.read_text()
        new = refreshed(old)
        if arguments.check:
            stale += difflib.unified_diff(old.splitlines(True), new.splitlines(True), file.name)
        elif new != old:
            file.write_text(new)
    if stale:
        print(*stale, "\nRun ./dev docs", sep="")
    return bool(stale)


if __name__ == "__main__":
    sys.exit(main())
