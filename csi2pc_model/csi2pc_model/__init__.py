"""3D point clouds from WiFi channel state information."""

import os
from importlib import import_module
from typing import Any

# ONNX Runtime would otherwise make an id for this machine, and report its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Each public name, and the module that defines it.
_MODULES = {
    "CsiArrays": "recordings.arrays",
    "EpochSettings": "presets.common.settings",
    "InputError": "errors",
    "Packet": "csi.packet",
    "Preset": "presets.preset",
    "load": "model.model",
    "read_arrays": "recordings.array_api",
    "read_csi": "recordings.read",
    "write_recording": "recordings.array_api",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts without loading NumPy."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
