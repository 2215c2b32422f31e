"""Checks that DuckDB reads from each export what pyarrow reads from the run, and prints the rows of each table."""

import json
import sys
from typing import Any

import duckdb
import pyarrow.dataset as ds


def read(name: str) -> list[dict[str, Any]]:
    table = duckdb.execute(f"select * from '{name}'").to_arrow_table()
    assert table is not None
    rows: list[dict[str, Any]] = table.to_pylist()
    return rows


def same(ours: Any, stored: Any) -> bool:
    if isinstance(stored, list):
        return bool({k: v for k, v in (json.loads(ours) if isinstance(ours, str) else ours).items() if v is not None} == dict(stored))
    return bool(ours == stored or ours is None and stored == "")


counts = {}
for table in ("attempts", "requests", "telemetry"):
    stored = ds.dataset(f"{sys.argv[1]}/{table}", format="arrow").to_table().to_pylist()
    counts[table] = len(stored)
    for ending in ("csv", "json", "parquet"):
        for ours, theirs in zip(read(f"{table}.{ending}"), stored, strict=True):
            assert list(ours)[: len(theirs)] == list(theirs), (table, ending)
            for column, value in theirs.items():
                assert same(ours[column], value), (table, ending, column, ours[column], value)

medians = [{(row["cell"], row["metric"]): row["median"] for row in read(f"figures.{ending}")} for ending in ("csv", "json", "parquet")]
assert medians[0] == medians[1] == medians[2]
for cell, median in duckdb.execute("select cell, median(requests_per_s) from 'trials.parquet' group by cell").fetchall():
    assert abs(median / medians[0][cell, "requests_per_s"] - 1) < 1e-12
print(json.dumps(counts))
