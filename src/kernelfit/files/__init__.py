"""The one rule for every file that is written: only our own earlier output, unchanged since, is ever replaced."""

import errno
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from kernelfit.errors import InputError, system_reason
from kernelfit.files import seal
from kernelfit.files.atomic import replace_together


class Outputs:
    """Files that some work is going to write. They are checked now, before that work, and again when it is done.

    `force` allows any file to be replaced, except one of the `inputs`.
    """

    def __init__(self, paths: Iterable[Path], inputs: Iterable[Path | None] = (), force: bool = False) -> None:
        self._inputs, self._force = [path for path in inputs if path is not None], force
        for path in paths:
            self._check(path)

    def write(self, contents: Mapping[Path, bytes], outdated: Iterable[Path] = ()) -> list[Path]:
        """Write all of the files or none, and remove our own among the `outdated`. Returns those that were left."""
        changes: dict[Path, bytes | None] = {}
        for path, content in contents.items():
            self._check(path)
            # A link stays a link, and the file behind it is replaced.
            changes |= seal.sealed(path.resolve(), content)
        left = []
        for path in outdated:
            with writing(path):
                if path.is_file() and not path.is_symlink() and seal.is_intact(path) and not self._is_input(path):
                    changes[path] = None
                else:
                    left.append(path)
        with writing(next(iter(contents))):
            replace_together(changes)
        return left

    def _check(self, path: Path) -> None:
        with writing(path):
            folder = path.absolute().parent
            existing = next((place for place in (folder, *folder.parents) if place.exists()), folder)
            if not existing.is_dir() or not os.access(existing, os.W_OK):
                raise InputError("output_folder", folder=path.parent, existing=existing)
            if not path.exists():
                return
            if self._is_input(path):
                raise InputError("output_is_input", path=path)
            if not path.is_file():
                raise InputError("output_not_file", path=path)
            # An empty file, such as tempfile makes, has nothing to lose.
            if not self._force and path.stat().st_size and not seal.is_intact(path.resolve()):
                raise InputError("output_not_ours", path=path)
            # This fails for a file that Excel holds open.
            path.open("r+b").close()

    def _is_input(self, path: Path) -> bool:
        """The input "-" is whatever file standard input comes from."""
        for source in self._inputs:
            with suppress(OSError):
                if os.path.samestat(path.stat(), os.fstat(0) if str(source) == "-" else source.stat()):
                    return True
        return False


@contextmanager
def writing(path: object) -> Iterator[None]:
    """Explains a failure to write."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise InputError("disk_full", path=path) from None
        if isinstance(error, PermissionError):
            raise InputError("output_locked", path=path) from None
        raise InputError("cannot_write", path=path, reason=system_reason(error)) from None
