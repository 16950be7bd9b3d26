"""Reading Excel, OpenDocument and Parquet files, with libraries that are imported only for such a file."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from qa.core.errors import InputError
from qa.data.text_files import check_unpacked_size

ZIP_MAGIC = b"PK\x03\x04"  # .xlsx, .xlsb and .ods
WORKBOOK_MAGIC = (ZIP_MAGIC, b"\xd0\xcf\x11\xe0")  # the second is .xls, or any encrypted Office file
PARQUET_MAGIC = b"PAR1"


def read_sheets(data: bytes, path: Path) -> dict[str, Sequence[Sequence[object]]]:
    """The rows of each visible sheet, from row 1. A cell merged over several rows gives its value to each."""
    import python_calamine as calamine

    sheets: dict[str, Sequence[Sequence[object]]] = {}
    try:
        if data.startswith(ZIP_MAGIC):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                check_unpacked_size(sum(part.file_size for part in archive.infolist()), len(data), path)
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        for entry in workbook.sheets_metadata:
            if entry.typ != calamine.SheetTypeEnum.WorkSheet or entry.visible != calamine.SheetVisibleEnum.Visible:
                continue
            try:
                sheet = workbook.get_sheet_by_name(entry.name, load_merged_cells=True)
                merged = sheet.merged_cell_ranges
            except calamine.MergedCellsNotSupported:  # in OpenDocument
                sheet, merged = workbook.get_sheet_by_name(entry.name, load_merged_cells=False), []
            sheets[entry.name] = rows = sheet.to_python(skip_empty_area=False)
            for (top, column), (bottom, _) in merged:
                for row in rows[top + 1 : bottom + 1]:
                    row[column : column + 1] = rows[top][column : column + 1]
    except calamine.PasswordError as error:
        raise InputError(f"{path} is protected by a password. Save a copy without one.") from error
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not an Excel or OpenDocument workbook, or is damaged: {error}. If it is an archive, unpack it."
        ) from error
    return sheets


def read_parquet(data: bytes, path: Path) -> Iterator[dict[str, object]]:
    """Each row of a Parquet file, as JSON would give it."""
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        groups = (file.metadata.row_group(number) for number in range(file.num_row_groups))
        check_unpacked_size(sum(group.total_byte_size for group in groups), len(data), path)
        for batch in file.iter_batches(batch_size=256, use_threads=False):
            yield from batch.to_pylist()
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path} is a damaged or cut-off Parquet file: {error}") from error
