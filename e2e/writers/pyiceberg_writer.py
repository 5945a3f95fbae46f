"""Writes Iceberg tables with PyIceberg, in the folder that the argument names.

Each line of input is a table's name, a tab and a Python statement, which may use `table` and `rows`.
Each line of output is the table's metadata file after that. A table is created when it is first named.
"""

import sys

import pyarrow as pa
from pyiceberg.catalog.memory import InMemoryCatalog

SCHEMA: pa.Schema = pa.schema([("id", pa.int64()), ("name", pa.string())])


def rows(names: dict[int, str]) -> pa.Table:
    return pa.table({"id": list(names), "name": list(names.values())}, schema=SCHEMA)


def main(folder: str) -> None:
    catalog = InMemoryCatalog("lake", warehouse=f"file://{folder}")
    catalog.create_namespace("db")
    for line in sys.stdin:
        name, statement = line.split("\t", 1)
        table = catalog.create_table_if_not_exists(("db", name), SCHEMA)
        exec(statement, {"table": table, "rows": rows})
        print(table.metadata_location, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
