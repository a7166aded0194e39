"""Where results are written, and how: whole or not at all, and never over something else."""

import errno
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from csi2pc_model.errors import InputError

UNFINISHED = ".unfinished-"  # hidden, so readers pass over what a kill leaves behind
KEEP_UNUSED_S = 14 * 86400


def cache_folder(name: str) -> Path:
    """A folder for things that can be made again: under $XDG_CACHE_HOME or, if that is read-only, a temporary one."""
    folder = user_cache_path("csi2pc") / name
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        folder = Path(_cache_of_this_process().name, name)
        folder.mkdir(exist_ok=True)
    return folder


@cache
def _cache_of_this_process() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="csi2pc-")  # removed when Python exits


def prune(folder: Path, *in_use: Path) -> None:
    """Mark some entries of a cache folder as used now, and delete those that have long been unused."""
    for entry in in_use:
        with suppress(FileNotFoundError):
            os.utime(entry)
    for entry in folder.iterdir():
        with suppress(OSError):  # another process may be pruning too
            if time.time() - entry.stat().st_mtime > KEEP_UNUSED_S:
                (shutil.rmtree if entry.is_dir() else os.remove)(entry)


def refuse_larger(file: Path, most_bytes: int) -> None:
    if file.stat().st_size > most_bytes:
        raise InputError(file, f"is over the limit of {most_bytes:,} bytes")


def refuse_existing(out: Path) -> None:
    """An empty folder is free to use; anything else at `out` is the user's."""
    empty = out.is_dir() and all(name.startswith(UNFINISHED) for name in os.listdir(out))
    if os.path.lexists(out) and not empty:
        raise InputError(out, "already exists; remove it or choose another path")


def refuse_unwritable(out: Path) -> None:
    """Fail now, before long work, if `staged` would fail after it."""
    refuse_existing(out)
    _holder(out).rmdir()


def working_folder(out: Path) -> Path:
    """Where unfinished work for `out` lies. A folder that exists may be a mount, or the only one that we may write."""
    return out.absolute() if out.is_dir() else out.absolute().parent


def _holder(out: Path) -> Path:
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=UNFINISHED, dir=working_folder(out)))
    except OSError as error:
        raise InputError(out, f"cannot be written: {error.strerror}") from error


@contextmanager
def staged(out: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yield a path, not yet made, whose file or folder moves to `out` only if the block succeeds.

    An empty folder at `out` stays, and gets what the new one holds. `replace` lets a file take an older one's place.
    """
    if not replace:
        refuse_existing(out)
    holder = _holder(out)
    try:
        draft = holder / out.absolute().name
        yield draft
        if not replace:
            refuse_existing(out)
        if not out.is_dir():
            draft.replace(out)
        elif draft.is_dir():
            for entry in sorted(draft.iterdir()):
                entry.rename(out / entry.name)
        else:
            raise InputError(out, "is a folder; name a file")
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if full and Path(error.filename or holder).is_relative_to(holder):
            raise OSError(error.errno, error.strerror, str(out)) from error
        raise
    finally:
        shutil.rmtree(holder, ignore_errors=True)
