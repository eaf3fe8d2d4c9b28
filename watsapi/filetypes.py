"""Name the type of a file that was given where text or a table was expected."""

import re

import filetype  # type: ignore[import-untyped]

HEAD_BYTES = 8192

# Formats of data that the library lacks. It knows only some layouts of old Office files.
_SIGNATURES = {
    b"PAR1": "a Parquet file",
    b"ARROW1": "an Arrow file",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a NumPy array",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (xls) or another Office file",
}
_BY_EXTENSION = {
    "xlsx": "an Excel workbook (xlsx)",
    "xls": "an Excel workbook (xls)",
    "ods": "an OpenDocument spreadsheet (ods)",
    "pdf": "a PDF document",
    "sqlite": "an SQLite database",
    "gz": "a gzip archive",
    "zip": "a zip archive",
    "tar": "a tar archive",
    **{name: f"a compressed archive ({name})" for name in ("bz2", "xz", "zst", "lz4", "7z", "rar")},
}
_CONTROL = re.compile(rb"[\0-\x08]")
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[][{"])')
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html)", re.IGNORECASE)


def binary_type(data: bytes) -> str | None:
    """Return words such as "a Parquet file", if the data has a known signature."""
    head = data[:HEAD_BYTES]
    # Text can start as a signature does: "BMW" is no bitmap.
    if not (_CONTROL.search(head) or head.startswith((b"%PDF-", b"BZh91AY"))):
        return None
    if not (found := filetype.guess(head)):
        return next((name for start, name in _SIGNATURES.items() if head.startswith(start)), None)
    family = "an image" if found.mime.startswith("image/") else "a binary file"
    return _BY_EXTENSION.get(found.extension, f"{family} ({found.extension})")


def text_type(text: str) -> str | None:
    """Return words such as "a JSON file", if the text is plainly no table."""
    end = text[-HEAD_BYTES:].rstrip()
    if _JSON.match(text) and end.endswith(("]", "}")):
        return "a JSON file"
    return "an XML or HTML file" if _MARKUP.match(text) and end.endswith(">") else None
