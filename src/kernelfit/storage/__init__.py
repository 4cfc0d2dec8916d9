"""The model file: a zip archive of one JSON document and NumPy arrays. Nothing in it is ever executed."""

import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from kernelfit.errors import InputError, system_reason
from kernelfit.files import seal
from kernelfit.memory import require_memory
from kernelfit.model.fitted import Fitted
from kernelfit.storage import own_classes, schema, version_1
from kernelfit.storage.abridging import abridged
from kernelfit.words import Remark

FORMAT = "kernelfit model"
VERSION = 2
_DOCUMENT = "model.json"

# What a damaged archive, document or array can raise.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    RuntimeError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
)


def to_bytes(models: Sequence[Fitted]) -> bytes:
    content = io.BytesIO()
    names: dict[int, tuple[str, Any]] = {}
    with zipfile.ZipFile(content, "w") as archive:

        def store(array: Any) -> str:
            # Members share their training inputs. Holding the array keeps its id from being used again.
            if id(array) not in names:
                names[id(array)] = (f"arrays/{len(names)}.npy", array)
                with archive.open(zipfile.ZipInfo(names[id(array)][0]), "w", force_zip64=True) as entry:
                    np.lib.format.write_array(entry, array, allow_pickle=False)
            return names[id(array)][0]

        saved = list(map(abridged, models))
        document = {
            "format": FORMAT,
            "version": VERSION,
            "models": schema.writer(store).unstructure(saved, list[Fitted]),
            "probes": list(map(own_classes.probe, saved)),
        }
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, indent=1, ensure_ascii=False))
    return content.getvalue()


def is_model(path: Path, content: bytes | None = None) -> bool:
    """Workbooks are archives too. Of a file that is in memory, the path is only its name."""
    with suppress(OSError, zipfile.BadZipFile), _archive(path, content) as archive:
        return _DOCUMENT in archive.namelist()
    return path.suffix.lower() == ".kfit"


def read(path: Path, content: bytes | None = None) -> list[Fitted]:
    try:
        with _archive(path, content) as archive:
            require_memory(sum(entry.file_size for entry in archive.infolist()), Remark("work_opening", path=path))
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] != FORMAT or not document["models"] or seal.is_cut_short(archive):
                raise ValueError
            if document["version"] > VERSION:
                raise InputError("model_newer", path=path, version=document["version"], known=VERSION)
            return _models(archive, document, str(path))
    except InputError as error:
        if error.remark.key == "unknown_name":
            raise InputError("model_needs_class", path=path, name=error.remark.values["name"]) from None
        raise
    except OSError as error:
        raise InputError("cannot_read", path=path, reason=system_reason(error)) from None
    except (*_DAMAGE, MemoryError):
        raise InputError("model_damaged", path=path) from None


def _archive(path: Path, content: bytes | None) -> zipfile.ZipFile:
    return zipfile.ZipFile(path if content is None else io.BytesIO(content))


def _models(archive: zipfile.ZipFile, document: dict[str, Any], name: str) -> list[Fitted]:
    def fetch(entry: str) -> Any:
        # Reading the entry whole has the archive check its checksum.
        return np.lib.format.read_array(io.BytesIO(archive.read(entry)), allow_pickle=False)

    reader = schema.reader(fetch)
    if document["version"] == 1:
        return [
            version_1.completed(reader.structure(version_1.upgraded(old, fetch), Fitted), old)
            for old in document["models"]
        ]
    models = reader.structure(document["models"], list[Fitted])
    for model, recorded in zip(models, document["probes"], strict=True):
        own_classes.check(model, recorded, name)
    return models
