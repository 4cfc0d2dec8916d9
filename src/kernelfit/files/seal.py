"""How a file proves that kernelfit wrote it, and that nobody has changed it since.

It ends in a checksum of its name and content, in a place where its format keeps comments. The name counts because
a copy under another name is one that the user means to keep. CSV has no comments, so its seal is a file beside it.
"""

import hashlib
import os
import struct
import unicodedata
import zlib
from pathlib import Path
from zipfile import ZipFile

_MARK = b"kernelfit sha256 "
_SEAL_BYTES = len(_MARK) + 64
_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"
_PNG_COMMENT = b"tEXtComment\0"
_ZIP, _PNG, _PDF, _MARKUP = b"PK\x03\x04", b"\x89PNG", b"%PDF", b"<"


def sealed(path: Path, content: bytes) -> dict[Path, bytes]:
    """The files to write in place of `content`."""
    if content.startswith(_ZIP):
        # An archive's last two bytes give the length of its comment.
        opening = content[:-2] + struct.pack("<H", _SEAL_BYTES)
    elif content.startswith(_PNG):
        opening = content.removesuffix(_PNG_END) + struct.pack(">I", len(_PNG_COMMENT) - 4 + _SEAL_BYTES) + _PNG_COMMENT
    elif content.startswith((_PDF, _MARKUP)):
        opening = content + (b"% " if content.startswith(_PDF) else b"<!-- ")
    else:
        return {path: content, _beside(path): _seal(path, content)}
    return {path: opening + _ending(path, opening)}


def is_intact(path: Path) -> bool:
    with path.open("rb") as file:
        # A large file of the user's own is told from its end alone.
        file.seek(max(file.seek(0, os.SEEK_END) - 2 * _SEAL_BYTES, 0))
        has_seal = _MARK in file.read()
    if has_seal:
        opening, mark, rest = path.read_bytes().rpartition(_MARK)
        return mark + rest == _ending(path, opening)
    return _beside(path).is_file() and _beside(path).read_bytes() == _seal(path, path.read_bytes())


def is_cut_short(archive: ZipFile) -> bool:
    return archive.comment[:1] == _MARK[:1] and len(archive.comment) < _SEAL_BYTES


def _ending(path: Path, opening: bytes) -> bytes:
    seal = _seal(path, opening)
    if opening.startswith(_PNG):
        return seal + struct.pack(">I", zlib.crc32(_PNG_COMMENT + seal)) + _PNG_END
    return seal + (b"\n" if opening.startswith(_PDF) else b" -->\n" if opening.startswith(_MARKUP) else b"")


def _seal(path: Path, content: bytes) -> bytes:
    # Windows and macOS take a name in any letter case, and macOS in either Unicode form.
    digest = hashlib.sha256(unicodedata.normalize("NFC", path.name).casefold().encode(errors="surrogatepass"))
    digest.update(content)
    return _MARK + digest.hexdigest().encode()


def _beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.kernelfit")
