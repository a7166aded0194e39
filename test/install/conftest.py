"""Installs as users make them, from a repository of the working tree, out of sight of ./run's workspace."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from platformdirs import user_cache_dir

ROOT = Path(__file__).resolve().parents[2]
os.environ.setdefault("PIP_CACHE_DIR", user_cache_dir("pip"))  # before the tests move the cache: torch is large


@pytest.fixture(scope="session")
def shell():
    """Run a bash script with arguments, and give its output. The workspace of ./run is taken off every search path."""
    built = tuple(str(Path(sys.prefix).parent / folder) for folder in ("install", "build"))
    underlay = {
        name: os.pathsep.join(entry for entry in value.split(os.pathsep) if not entry.startswith(built))
        for name, value in os.environ.items()
        if not name.startswith(("PYTEST_", "GIT_DIR", "GIT_INDEX"))
    }

    def run(script, *arguments, cwd):
        done = subprocess.run(
            ["bash", "-ec", script, "bash", *map(str, arguments)],
            cwd=cwd,
            env=underlay,
            capture_output=True,
            text=True,
            timeout=1800,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def repository(shell, tmp_path_factory):
    """What would be cloned if everything were committed now."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    folder = tmp_path_factory.mktemp("repository")
    for name in shell("git ls-files -z --cached --others --exclude-standard", cwd=ROOT).split("\0")[:-1]:
        if os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    identity = "-c user.name=test -c user.email=test@csi2pc.invalid -c commit.gpgsign=false"
    shell(f"git init -q && git add -A && git {identity} commit -qm tree", cwd=folder)
    return folder
