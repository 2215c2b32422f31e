"""Reads series as JSON, and prints for each the runs at which Apache Otava finds a change."""

import json
import sys

from otava.analysis import compute_change_points


def steps(values: list[float]) -> list[int]:
    found, _ = compute_change_points(values)
    return sorted(int(change.index) for change in found)


json.dump([steps(values) for values in json.load(sys.stdin)], sys.stdout)
