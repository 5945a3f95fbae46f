"""Writes Delta tables with deltalake. delta.go is its client.

Each line of input is a JSON command with a table's `folder`, a Python `statement`, and perhaps `columns` and `rows` as
Trino's protocol has them. The statement may use `folder`, `rows`, `table()`, `write(data, ...)`, `args`, `pa` and `deltalake`.
Each line of output is JSON with the table's `version` after that, or an `error`.
"""

import json
import re
import sys
import traceback
from functools import partial
from typing import Any

import deltalake
import pyarrow as pa

# These come as JSON's own values.
PLAIN_TYPES: dict[str, pa.DataType] = {
    "bigint": pa.int64(),
    "integer": pa.int32(),
    "double": pa.float64(),
    "boolean": pa.bool_(),
    "varchar": pa.string(),
    "array(bigint)": pa.list_(pa.int64()),
    "array(varchar)": pa.list_(pa.string()),
    "map(varchar, bigint)": pa.map_(pa.string(), pa.int64()),
}


def column_of(trino_type: str, values: list[Any]) -> pa.Array:
    trino_type = re.sub(r"varchar\(\d+\)", "varchar", trino_type)
    if trino_type in PLAIN_TYPES:
        return pa.array(values, PLAIN_TYPES[trino_type])
    texts = pa.array(values, pa.string())
    if trino_type == "date":
        return texts.cast(pa.date32())
    if decimal := re.fullmatch(r"decimal\((\d+), ?(\d+)\)", trino_type):
        return texts.cast(pa.decimal128(int(decimal[1]), int(decimal[2])))
    if re.fullmatch(r"timestamp\(\d\) with time zone", trino_type):
        return pa.array([value and value.replace(" UTC", "Z") for value in values], pa.string()).cast(pa.timestamp("us", "UTC"))
    raise ValueError(f"delta_writer.py has no type for {trino_type}")


def run(command: dict[str, Any]) -> int:
    folder: str = command["folder"]
    rows = pa.table(
        {column["name"]: column_of(column["type"], [row[i] for row in command["rows"]]) for i, column in enumerate(command["columns"])}
    )
    names = {
        "folder": folder,
        "rows": rows,
        "args": command["args"],
        "table": partial(deltalake.DeltaTable, folder),
        "write": partial(deltalake.write_deltalake, folder),
        "pa": pa,
        "deltalake": deltalake,
    }
    exec(command["statement"], names)
    return deltalake.DeltaTable(folder).version()


def main() -> None:
    for line in sys.stdin:
        try:
            print(json.dumps({"version": run(json.loads(line))}), flush=True)
        except Exception:
            print(json.dumps({"error": traceback.format_exc()}), flush=True)


if __name__ == "__main__":
    main()
