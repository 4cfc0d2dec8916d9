"""Writing files so that a failure loses nothing."""

import os
import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path

from kernelfit.errors import InputError

PathLike = str | os.PathLike[str]


def refuse_to_overwrite(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    sources = [source for source in inputs if source is not None and source.exists()]
    for output in outputs:
        if output.exists() and any(output.samefile(source) for source in sources):
            raise InputError(f"{output} is an input file and would be overwritten. Choose another output.")


def check_folder(folder: Path) -> None:
    """Before long work, rather than after it."""
    existing = next(place for place in (folder.absolute(), *folder.absolute().parents) if place.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write into {folder}, as {existing} is a file or is read-only. Choose another --out.")


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write all of the files, or leave all of them as they were."""
    drafts = {path: path.with_name(f".{secrets.token_hex(6)}.part") for path in contents}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists():
                # Fails for a file that Excel holds open, before any file is replaced.
                path.open("r+b").close()
            drafts[path].write_bytes(content)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Close it if it is open in Excel, or choose another place."
        ) from None
    finally:
        for draft in drafts.values():
            if draft.exists():
                draft.unlink()
