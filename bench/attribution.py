#!/usr/bin/env python3
"""How much of each kernel's peak is attributed, and an even sample of findings to read.

    bench/attribution.py REPORT.json... [--sample 100]

Each report is the output of `spillway explain --format json`.
"""

import argparse
import hashlib
import json
from collections import defaultdict
from itertools import chain, islice, zip_longest
from pathlib import Path
from statistics import mean
from typing import Any

Json = dict[str, Any]


def shares(peak: Json) -> tuple[float, float, float]:
    """Of the peak: with a line, with a variable or an expression, and with a variable."""
    holders = peak["holders"]
    if sum(holder["registers"] for holder in holders) != peak["live"]:
        raise ValueError(f"the holders do not sum to {peak['live']}: {holders}")
    placed = sum(h["registers"] for h in holders if h["line"] > 0)
    named = sum(h["registers"] for h in holders if h["named_by"] != "description")
    variables = sum(h["registers"] for h in holders if h["named_by"] == "variable")
    return placed / peak["live"], named / peak["live"], variables / peak["live"]


def print_attribution(kernels: list[Json]) -> None:
    groups = defaultdict(list)
    for kernel in kernels:
        if kernel["peak"]["live"] > 0:
            for group in (kernel["target"], "all"):
                groups[group].append(shares(kernel["peak"]))
    print("| Target | Kernels | With a line | Variable or expression | Variable |")
    print("|---|--:|--:|--:|--:|")
    for group, rows in sorted(groups.items()):
        cells = " | ".join(f"{100 * mean(column):.1f}%" for column in zip(*rows, strict=True))
        print(f"| {group} | {len(rows)} | {cells} |")


def print_sample(findings: list[Json], size: int) -> None:
    """Takes the checks in turn, and within each the findings by the hash of their place."""
    by_check: dict[str, dict[str, Json]] = defaultdict(dict)
    for finding in sorted(findings, key=lambda one: -one["weight"]):
        place = f"{finding['target']} {Path(finding['file'] or '').name}:{finding['line']}"
        by_check[finding["check"]].setdefault(place, {**finding, "place": place})
    print({check: len(places) for check, places in sorted(by_check.items())})
    ordered = [
        [places[key] for key in sorted(places, key=lambda k: hashlib.sha256(k.encode()).digest())]
        for _, places in sorted(by_check.items())
    ]
    sample = islice(filter(None, chain.from_iterable(zip_longest(*ordered))), size)
    for finding in sorted(sample, key=lambda one: one["check"]):
        print(f"{finding['check']} {finding['place']}: {finding['message']} ({finding['cost']})")
        print(f"    {finding['source'][:160]}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("reports", type=Path, nargs="+")
    parser.add_argument("--sample", type=int, default=0)
    arguments = parser.parse_args()
    reports = [json.loads(report.read_text(encoding="utf-8")) for report in arguments.reports]
    print_attribution([kernel for report in reports for kernel in report["kernels"]])
    print_sample([one for report in reports for one in report["findings"]], arguments.sample)


if __name__ == "__main__":
    main()
