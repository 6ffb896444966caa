"""Runs each command, and holds its JSON report to the published schema, with no field to spare.

/usr/bin/python3 tests/report/schema_test.py build/bin/spillway
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, ValidationError

SPILLWAY = Path(sys.argv.pop(1)).resolve()
ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
SCHEMA = json.loads((ROOT / "share/skill/spillway/report.schema.json").read_text())
PUBLISHED = Draft202012Validator(SCHEMA)
UNVARIED = [f"--skip={name}" for name in ("mantissas", "larger", "smaller", "dirty-memory")]
APP = ["--", "./app", "4096"]


def strict(schema: object) -> object:
    """Forbids undeclared fields. An object takes in its `allOf`, whose parts each know some."""
    if isinstance(schema, list):
        return [strict(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    flat = {key: strict(value) for key, value in flattened(schema).items()}
    return {**flat, "additionalProperties": False} if "properties" in flat else flat


def flattened(schema: dict[str, Any]) -> dict[str, Any]:
    if "$ref" in schema:
        return flattened(SCHEMA["$defs"][schema["$ref"].removeprefix("#/$defs/")])
    flat = {key: value for key, value in schema.items() if key != "allOf"}
    for part in map(flattened, schema.get("allOf", [])):
        flat["required"] = flat.get("required", []) + part.get("required", [])
        for key in ("properties", "dependentRequired"):
            flat[key] = flat.get(key, {}) | part.get(key, {})
    return flat


def describe(error: ValidationError) -> Iterator[str]:
    """The error of an `anyOf` says only that no branch fits."""
    if not error.context:
        yield f"{'/'.join(map(str, error.absolute_path))}: {error.message[-200:]}"
    for cause in error.context:
        yield from describe(cause)


def faults(command: str, report: object) -> list[str]:
    validator = Draft202012Validator(strict(SCHEMA["$defs"][command]))
    return [line for error in validator.iter_errors(report) for line in describe(error)]


def enums(schema: object) -> Iterator[set[str]]:
    if isinstance(schema, dict):
        if "enum" in schema:
            yield set(schema["enum"]) - {None}
        for value in schema.values():
            yield from enums(value)


def code(pattern: str) -> str:
    return "".join(file.read_text() for file in (ROOT / "src").glob(pattern))


class Schema(unittest.TestCase):
    def test_it_is_a_schema(self) -> None:
        Draft202012Validator.check_schema(SCHEMA)

    def test_it_rejects_a_broken_report(self) -> None:
        report = {"schema": 1, "kernels": [], "tools": [], "devices": []}
        self.assertEqual(faults("doctor", report), [])
        device = {"api": "metal", "name": "M1", "target": None, "gpu": True, "memory_bytes": 1}
        for broken in (report | {"devices": [device]}, report | {"tools": None}, {"schema": 1}):
            with self.subTest(broken):
                self.assertNotEqual(faults("doctor", broken), [])
                self.assertFalse(PUBLISHED.is_valid(broken))

    def test_a_new_field_fails_here_but_not_for_users(self) -> None:
        kernel = {"name": "k", "symbol": "k", "target": "sm_90", "skipped": "why", "later": 1}
        report = {"schema": 1, "kernels": [kernel], "device": None}
        self.assertIn("'later' was unexpected", "".join(faults("profile", report)))
        PUBLISHED.validate(report)

    def test_enums_have_the_values_that_no_small_run_reaches(self) -> None:
        tables = re.findall(r"std::array (\w+)_names\{(.*?)\}", code("*/*.h"), re.DOTALL)
        self.assertIn("limit", dict(tables))
        for name, values in tables:
            if name != "work":  # the fields of a tally's `mix`
                self.assertIn(set(re.findall(r'"(.*?)"', values)), list(enums(SCHEMA)), name)

    def test_it_has_every_kind_of_move(self) -> None:
        moves = re.findall(
            r'moves::\w+\{\s*\.name = "(.*?)",\s*(?:\.kind = "(.*?)")?', code("moves/*/*.cpp")
        )
        # The steps of `fitted-cap` are those of other moves.
        kinds = {kind or name for name, kind in moves} - {"fitted-cap"}
        self.assertEqual(set(SCHEMA["$defs"]["move"]["properties"]["kind"]["enum"]), kinds)

    def test_reports_from_a_gpu(self) -> None:
        files = sorted(DATA.glob("reports/gpu/*.json"))
        self.assertTrue(files)
        for file in files:
            with self.subTest(file.name):
                command = file.name.partition("-")[0]
                self.assertEqual(faults(command, json.loads(file.read_text())), [])


class Commands(unittest.TestCase):
    folder: Path
    doctor: dict[str, Any]

    @classmethod
    def setUpClass(cls) -> None:
        scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        os.environ["XDG_CACHE_HOME"] = str(scratch / "cache")
        cls.folder = scratch / "project"
        for part in ("cases", "verify", "timeline"):
            shutil.copytree(DATA / part, cls.folder, dirs_exist_ok=True)
        cls.doctor = json.loads(subprocess.check_output([SPILLWAY, "doctor", "--format=json"]))

    def require(self, *tools: str) -> None:
        found = {tool["name"] for tool in self.doctor["tools"] if tool["path"]}
        if missing := set(tools) - found:
            self.skipTest(f"needs {', '.join(missing)}")

    def build(self, *command: str) -> None:
        if not any(device["api"] == "opencl" for device in self.doctor["devices"]):
            self.skipTest("needs an OpenCL device")
        if not shutil.which(command[0]):
            self.skipTest(f"needs {command[0]}")
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def report(self, command: str, *arguments: str) -> dict[str, Any]:
        words = [str(SPILLWAY), command, "--format=json", *arguments]
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True)
        self.assertIn(done.returncode, (0, 1), done.stderr)  # 1 is a verdict, with its report
        report = dict(json.loads(done.stdout))
        self.assertEqual(faults(command, report), [])
        PUBLISHED.validate(report)
        return report

    def kernel(self, command: str, *arguments: str) -> dict[str, Any]:
        return dict(self.report(command, *arguments)["kernels"][0])

    def test_doctor(self) -> None:
        self.assertEqual(faults("doctor", self.doctor), [])

    def test_explain_with_every_part(self) -> None:
        self.require("libclc")
        (self.folder / "tight.toml").write_text('[[budget]]\nkernel = "*"\nmax_registers = 1\n')
        report = self.report(
            *("explain", "smooth.cl", "--target=gfx1030", "--kernel=smooth", "--asm"),
            *("--at=smooth.cl:6", "--unroll=smooth.cl:6=2", "--compile-time"),
            "--budgets=tight.toml",
        )
        self.assertTrue(report["builds"] and report["gate"]["failures"])
        self.assertLess({"at", "unroll", "compile_time", "listing"}, set(report["kernels"][0]))

    def test_explain_a_folder_in_summary(self) -> None:
        self.require("libclc")
        (self.folder / "some").mkdir()
        for name in ("smooth.cl", "wide_dot.cl"):
            shutil.copy(self.folder / name, self.folder / "some")
        (self.folder / "some/broken.cl").write_text("__kernel void broken() { oops; }\n")
        report = self.report("explain", "some", "--target=gfx1030", "--summary", "--block=32")
        self.assertTrue(report["left_out"] and report["kernels"][0]["origin"])

    def test_explain_for_vliw(self) -> None:
        self.require("libclc for cayman")
        self.assertIn("bundles", self.kernel("explain", "smooth.cl", "--target=cayman", "--asm"))

    def test_explain_and_fit_for_intel(self) -> None:
        self.require("ocloc")
        self.assertIn("simd_width", self.kernel("explain", "smooth.cl", "--target=dg2", "--asm"))
        self.assertTrue(self.kernel("fit", "smooth.cl", "--target=dg2", "--sweep")["sweep"])

    def test_explain_a_check(self) -> None:
        self.assertTrue(self.report("explain", "--check=all")["checks"])

    def test_diff(self) -> None:
        self.require("libclc")
        both = ["wide_dot.cl", "wide_dot.cl", "--target=gfx1030", "--old-flags=-DUNROLL=1"]
        kernel = self.kernel("diff", *both)
        self.assertTrue(kernel["causes"] and kernel["findings"])

    def test_fit(self) -> None:
        self.require("libclc")
        kernel = self.kernel("fit", "smooth.cl", "--target=gfx1030", "--max-regs=2")
        self.assertTrue(kernel["in_the_way"])

    def test_profile(self) -> None:
        self.require("nvcc")
        kernel = self.kernel("profile", "transpose.toml", "--simulate", "--blocks=1")
        self.assertTrue(kernel["findings"])

    def test_record_and_tune(self) -> None:
        self.build("make")
        self.assertTrue(self.report("record", "--output=app.rec", *APP)["kernels"])
        self.assertTrue(self.kernel("tune", "app.rec", "--kernel=rectify", "--budget=1")["floor"])

    def test_tune_from_a_wrong_patch(self) -> None:
        self.build("make")
        report = self.report("tune", "--from=wrong-steps.patch", *UNVARIED, *APP)
        self.assertTrue(report["from"]["runs"][0]["mismatch"])

    def test_verify(self) -> None:
        self.build("make")
        report = self.report("verify", "faster-wrap.patch", *UNVARIED, *APP)
        self.assertTrue(report["kernels"] and report["kernel_speedup"])

    def test_timeline(self) -> None:
        self.build("cc", "-g", "chain.c", "-o", "chain", "-lOpenCL")
        self.assertTrue(self.report("timeline", "--", "./chain")["findings"])


if __name__ == "__main__":
    unittest.main(verbosity=2)
