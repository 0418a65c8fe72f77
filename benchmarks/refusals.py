"""Files past the reader's limits, with the fault as late as it can be."""

import gzip
import json
from collections.abc import Iterator

import openpyxl
import pyarrow.parquet

from benchmarks.common import Result, empty_cache, run_measured
from entscore.io.formats import limits


def _text_files() -> Iterator[tuple[str, bytes]]:
    ending, many = "She ran home. " * 8, limits.MAX_ROWS * 9 // 10
    row, long = json.dumps({"prediction": ending}), "x" * 2 * limits.MAX_ROW_BYTES
    yield "long.jsonl", (f"{row}\n" * many + json.dumps({"prediction": long})).encode()
    yield "deep.json", ("[" + f"{row}," * many + "[" * 30 + "]" * 31).encode()
    yield "long.csv", ("prediction\n" + f"{ending}\n" * many + long).encode()
    yield "many.txt", b"a\n" * 2 * limits.MAX_ROWS
    yield "large.gz", gzip.compress(b" " * limits.MAX_FILE_BYTES, 1) * 10


def refusals() -> Iterator[Result]:
    with empty_cache() as folder:
        for name, content in _text_files():
            (folder / name).write_bytes(content)
        repeated = pyarrow.array(["x" * 100_000]).dictionary_encode().take([0] * 100_000)
        pyarrow.parquet.write_table(pyarrow.table({"prediction": repeated}), folder / "big.parquet")
        book = openpyxl.Workbook()
        for number in range(limits.MAX_BINARY_BYTES // 30_000 + 1):
            book.active.append([f"{number}" + "x" * 30_000])
        book.save(folder / "large.xlsx")
        runs = {path.name: run_measured("eval", path, code=2) for path in folder.iterdir()}
    slowest, largest = (max(runs, key=lambda name: runs[name][part]) for part in (0, 1))
    yield Result(
        "The slowest refusal past a limit", f"{runs[slowest][0]:.1f} s", "a plain read", slowest
    )
    yield Result(
        "The most memory for one", f"{runs[largest][1] / 1e6:.0f} MB", "a plain read", largest
    )
