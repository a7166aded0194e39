"""Where results are written, and how: whole or not at all, and never over something else."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from csi2pc_model.errors import InputError


def cache_folder(name: str) -> Path:
    """A folder for things that can be made again, under $XDG_CACHE_HOME."""
    folder = user_cache_path("csi2pc") / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def refuse_existing(out: Path) -> None:
    """An empty folder is free to use; anything else at `out` is the user's."""
    if out.is_symlink() or (out.exists() and (not out.is_dir() or any(out.iterdir()))):
        raise InputError(out, "already exists; remove it or choose another path")


def refuse_unwritable(out: Path) -> None:
    """Fail now, before long work, if `staged` would fail after it."""
    refuse_existing(out)
    _holder(out).rmdir()


def _holder(out: Path) -> Path:
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=".unfinished-", dir=out.absolute().parent))
    except OSError as error:
        raise InputError(out, f"cannot be written: {error.strerror}") from error


@contextmanager
def staged(out: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yield a path, not yet made, whose file or folder moves to `out` only if the block succeeds.

    It lies in a hidden folder beside `out`, which readers pass over if a kill leaves it behind.
    `replace` lets a file take the place of an older one.
    """
    if not replace:
        refuse_existing(out)
    holder = _holder(out)
    try:
        draft = holder / out.absolute().name
        yield draft
        if not replace:
            refuse_existing(out)
        draft.replace(out.absolute())
    finally:
        shutil.rmtree(holder, ignore_errors=True)
