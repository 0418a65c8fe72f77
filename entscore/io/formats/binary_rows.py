"""Rows of xlsx and Parquet files."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from entscore.errors import InputError
from entscore.io.columns import Columns
from entscore.io.formats import limits
from entscore.io.formats.rows import Row, collect, row_of
from entscore.io.formats.table_rows import HEADER_SEARCH, Cells, under_header

_PARQUET_BATCH = 4096


def read_binary(data: bytes, name: str, columns: Columns) -> list[Row] | None:
    """The rows of a binary format, or None for anything else."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name}: an old or encrypted Excel file. Save it as plain xlsx or CSV.")
    if data.startswith(b"PK\x03\x04"):
        kind, rows = "xlsx", _xlsx_rows(data, name, columns)
    elif data.startswith(b"PAR1"):
        kind, rows = "Parquet", _parquet_rows(data, name)
    else:
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return collect(rows, name)
    except InputError:
        raise
    except Exception as error:  # Both libraries pass on whatever their parsers raise.
        raise InputError(f"{name}: not a readable {kind} file ({error}). Save it again.") from error


def _xlsx_rows(data: bytes, name: str, columns: Columns) -> Iterator[Row]:
    if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > (
        limits.MAX_BINARY_BYTES
    ):
        raise limits.too_large(name, limits.MAX_BINARY_BYTES)
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)

    def known(sheet: Any) -> int:
        top = islice(_sheet_cells(sheet, name), HEADER_SEARCH)
        return max((columns.count_known(cells, vague=False) for cells, _ in top), default=0)

    sheets = [sheet for sheet in book.worksheets if known(sheet)] or book.worksheets[:1]
    if len(sheets) > 1:
        titles = ", ".join(repr(sheet.title) for sheet in sheets)
        raise InputError(f"{name}: several sheets hold rows ({titles}). Save each on its own.")
    yield from under_header(_sheet_cells(sheets[0], name), columns)


def _sheet_cells(sheet: Any, name: str) -> Iterator[Cells]:
    from openpyxl.utils.escape import unescape

    # The size that a sheet states can be wrong, and would cut rows off.
    sheet.reset_dimensions()
    width = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        place = f"{name}, row {number:,}"
        if number > limits.MAX_ROWS + HEADER_SEARCH:
            raise limits.too_many_rows(name)
        if len(cells) > limits.MAX_COLUMNS:
            raise limits.too_wide(place)
        if faults := [cell.value for cell in cells if cell.data_type == "e"]:
            raise InputError(f"{place}: a cell holds the error {faults[0]}. Mend its formula.")
        values = [unescape(c.value) if isinstance(c.value, str) else c.value for c in cells]
        width = max(width, len(values))
        yield values + [None] * (width - len(values)), place


def _parquet_rows(data: bytes, name: str) -> Iterator[Row]:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
    groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    if file.metadata.num_rows > limits.MAX_ROWS:
        raise limits.too_many_rows(name)
    if file.metadata.num_columns > limits.MAX_COLUMNS:
        raise limits.too_wide(name)
    if sum(c.total_uncompressed_size + 8 * c.num_values for c in chunks) > limits.MAX_BINARY_BYTES:
        raise limits.too_large(name, limits.MAX_BINARY_BYTES)
    # One stored text can stand for many, so texts stay in dictionaries until they are counted.
    texts = [chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    file = pyarrow.parquet.ParquetFile(io.BytesIO(data), read_dictionary=texts)
    number = size = 0
    for batch in file.iter_batches(_PARQUET_BATCH, use_threads=False):
        unpacked = sum(map(_unpacked_size, batch.columns))
        size += unpacked
        if size > limits.MAX_BINARY_BYTES:
            raise limits.too_large(name, limits.MAX_BINARY_BYTES)
        if unpacked > len(batch) * limits.MAX_ROW_BYTES:
            raise limits.row_too_long(f"{name}, from row {number + 1:,}")
        for values in batch.to_pylist():
            number += 1
            yield row_of(values, f"{name}, row {number:,}")


def _unpacked_size(array: Any) -> int:
    from pyarrow import compute, types

    if types.is_dictionary(array.type):
        return compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if types.is_struct(array.type):
        return sum(map(_unpacked_size, array.flatten()))
    return _unpacked_size(array.values) if types.is_nested(array.type) else array.nbytes
