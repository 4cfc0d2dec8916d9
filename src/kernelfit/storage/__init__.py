"""The model file: a zip archive of one JSON document and NumPy arrays. Nothing in it is ever executed."""

import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cattrs
import numpy as np

from kernelfit.errors import InputError, system_reason
from kernelfit.files import seal
from kernelfit.kernels import Kernel, kernel
from kernelfit.memory import require_memory
from kernelfit.model.fitted import Fitted
from kernelfit.solvers.dense import DensePosterior
from kernelfit.solvers.features import Basis, FeaturePosterior
from kernelfit.solvers.interface import Posterior
from kernelfit.solvers.iterative import IterativePosterior
from kernelfit.solvers.low_rank import Centres
from kernelfit.solvers.neighbours import NeighbourPosterior
from kernelfit.solvers.primal import Monomials
from kernelfit.solvers.state_space import StateSpacePosterior
from kernelfit.solvers.waves import Waves
from kernelfit.words import Remark

FORMAT = "kernelfit model"
VERSION = 1
_KINDS: list[type[Posterior] | type[Basis]] = [
    DensePosterior,
    FeaturePosterior,
    IterativePosterior,
    NeighbourPosterior,
    StateSpacePosterior,
    Centres,
    Monomials,
    Waves,
]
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
)


def _is_array(annotation: Any) -> bool:
    origin = getattr(annotation, "__origin__", annotation)
    return origin is np.ndarray or getattr(origin, "__name__", "") == "NDArray"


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

        converter = cattrs.Converter(unstruct_collection_overrides={tuple: list})
        converter.register_unstructure_hook_func(_is_array, store)
        converter.register_unstructure_hook_func(lambda annotation: annotation is Kernel, str)
        converter.register_unstructure_hook_func(
            lambda annotation: annotation in (Posterior, Basis),
            lambda value: {"kind": value.tag, **converter.unstructure(value)},
        )
        document = {
            "format": FORMAT,
            "version": VERSION,
            "models": converter.unstructure([model.abridged() for model in models], list[Fitted]),
        }
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document, indent=1, ensure_ascii=False))
    return content.getvalue()


def read(path: Path) -> list[Fitted]:
    try:
        with zipfile.ZipFile(path) as archive:
            require_memory(sum(entry.file_size for entry in archive.infolist()), Remark("work_opening", path=path))
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] != FORMAT or not document["models"] or seal.is_cut_short(archive):
                raise ValueError
            if document["version"] > VERSION:
                raise InputError("model_newer", path=path, version=document["version"], known=VERSION)
            return _structure(archive, document["models"])
    except InputError:
        raise
    except OSError as error:
        raise InputError("cannot_read", path=path, reason=system_reason(error)) from None
    except (*_DAMAGE, MemoryError):
        raise InputError("model_damaged", path=path) from None


def _structure(archive: zipfile.ZipFile, models: Any) -> list[Fitted]:
    def array(name: str, _: Any) -> Any:
        # Reading the entry whole has the archive check its checksum.
        return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)

    converter = cattrs.Converter(detailed_validation=False)
    converter.register_structure_hook_func(_is_array, array)
    converter.register_structure_hook_func(lambda annotation: annotation is Kernel, lambda text, _: kernel(text))
    converter.register_structure_hook_func(
        lambda annotation: annotation in (Posterior, Basis),
        lambda fields, _: converter.structure(fields, {kind.tag: kind for kind in _KINDS}[fields["kind"]]),
    )
    return converter.structure(models, list[Fitted])
