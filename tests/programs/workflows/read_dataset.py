"""Sum a dataset with pyarrow, run a query on it with DuckDB, and print both as JSON.

Usage: read_dataset.py DATASET QUERY
"""

import json
import sys

import duckdb
import pyarrow.parquet  # type: ignore[import-untyped]

FIGURES = ["executions", "lines_needed", "lines_used", "bank_conflicts"]


def main(dataset: str, query: str) -> None:
    """Print pyarrow's totals and ranks, and the query's rows."""
    table = pyarrow.parquet.read_table(dataset).to_pydict()
    result = duckdb.sql(query)
    assert result is not None
    found = {
        "pyarrow": {name: sum(table[name]) for name in FIGURES},
        "ranks": sorted(set(table["rank"])),
        "duckdb": [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()],
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
