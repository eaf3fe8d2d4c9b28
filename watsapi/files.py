"""Read and write users' files, with errors that name the file."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from watsapi.errors import InputError, RunError

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

MAX_TEXT_BYTES = 500_000_000


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Return a UTF-8 file's text, unless it is longer than `limit` bytes."""
    data = read_unzipped(path, limit)
    try:
        return with_plain_newlines(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        from watsapi.filetypes import binary_type

        if found := binary_type(data):
            raise InputError(f"{path}: is {found}, not text. Check the path.") from None
        raise InputError(f"{path}: is not UTF-8 text. Save it again as UTF-8.") from None


def read_utf8_or_latin1(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Return the text of a format that is defined in Latin-1, though most now write it in UTF-8."""
    return with_plain_newlines(decoded(read_unzipped(path, limit)))


def decoded(data: bytes) -> str:
    """Decode UTF-16 that has a byte-order mark, or else UTF-8, or failing that Latin-1."""
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("latin-1")


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    """Return a file's contents, unless it is longer than `limit` bytes."""
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path}: is larger than the limit of {limit / 1e6:g} MB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None


def read_unzipped(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    """Return a file's contents, unpacked if it is compressed with gzip."""
    data = read_bytes(path, limit)
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{path}: is a damaged gzip file ({error}). Get it again.") from None
        if len(data) > limit:
            raise InputError(f"{path}: unpacks to over {limit / 1e6:g} MB, the limit.")
    return data


def suffix_of(path: Path) -> str:
    """Return the ending that names a file's format, in lower case and without any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_xml(path: Path) -> "Element":
    """Return an XML file's root. Entities could make a small file huge, so they are refused."""
    from xml.etree import ElementTree

    data = read_unzipped(path)
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise InputError(f"{path}: declares XML entities, which are not read. Spell them out.")
    try:
        return ElementTree.fromstring(data)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: is not well-formed XML ({error}). Mend it.") from None


def local_name(name: str) -> str:
    """Return a tag or an attribute's name without its XML namespace."""
    return name.rpartition("}")[2]


def fields_of(element: "Element") -> list[str]:
    """Return the local names of an element's children and attributes."""
    return [local_name(name) for name in (*(child.tag for child in element), *element.attrib)]


def with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden file to write to, which takes the place of `path` once it is whole."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise RunError(f"Cannot write {path}: {reason}. Mend that, then run again.") from None
