"""3D point clouds from WiFi channel state information."""

from importlib import import_module
from typing import Any

__all__ = ["InputError", "Packet", "load", "read_csi"]

_HOMES = {"InputError": "errors", "Packet": "csi.packet", "load": "model.model", "read_csi": "recordings.read"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts without loading NumPy."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
