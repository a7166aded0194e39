"""Which axis of a stranger's array is which. The shape usually tells; where it does not, the user must."""

import numpy as np
from numpy.typing import NDArray

from csi2pc_model.errors import InputError

AXES = ("packet", "receive", "transmit", "tone")
PARTS = ("iq", "qi")  # the real part first, or the imaginary part first, as an ESP32 has it
MOST_ANTENNAS = 16
# Of 802.11's frames with and without their empty bins, of the Intel 5300, and of an ESP32's two or three fields.
TONE_COUNTS = {30, 52, 53, 56, 57, 64, 114, 117, 128, 192, 242, 245, 256, 484, 512, 996, 1024, 1992, 2048}


def arranged(array: NDArray, axes: str) -> NDArray[np.complexfloating]:
    """Complex (packet, receive, transmit, tone), from an array whose axes are named in `axes`, or else guessed.

    A real array has an axis of two parts, or has the parts interleaved along its last axis.
    """
    names = axes.replace(",", " ").split() or _guessed(array)
    parts = [name for name in names if name in PARTS]
    if len(set(names)) < len(names) or not {"packet", "tone"} <= set(names) <= {*AXES, *PARTS}:
        raise InputError("array", f"{axes!r} must name packet and tone, and may name receive, transmit, and iq or qi")
    if len(parts) != (0 if array.dtype.kind == "c" else 1):
        raise InputError(
            "array", f"holds {array.dtype}; real numbers need one of iq and qi as an axis, and complex none"
        )
    if names[-1] in PARTS and len(names) == array.ndim + 1 and array.shape[-1] % 2 == 0:
        array = array.reshape(*array.shape[:-1], -1, 2)
    if len(names) != array.ndim or (parts and array.shape[names.index(parts[0])] != 2):
        raise InputError("array", f"has the shape {array.shape}, which does not fit the axes {', '.join(names)}")
    if parts:
        first, second = np.moveaxis(array, names.index(parts[0]), 0).astype(np.float32)
        array = first + 1j * second if parts == ["iq"] else second + 1j * first
        names.remove(parts[0])
    for name in AXES:
        if name not in names:
            array = array[..., None]
            names.append(name)
    return array.transpose([names.index(name) for name in AXES])


def is_like_esp32(array: NDArray) -> bool:
    """Whether it holds rows of interleaved signed bytes, whatever their type."""
    if array.dtype.kind == "c" or array.ndim != 2:
        return False
    return bool(-128 <= array.min() < 0 and array.max() <= 127 and (array == np.round(array)).all())


def _guessed(array: NDArray) -> list[str]:
    shape, parts = list(array.shape), []
    if array.dtype.kind != "c":
        if not array.min() < 0:
            raise InputError("array", "holds amplitudes only, and a model needs the phase too")
        if is_like_esp32(array) and shape[-1] % 2 == 0 and shape[-1] // 2 in TONE_COUNTS:
            return ["packet", "tone", "qi"]
        if shape[-1] != 2 or not np.array_equal(array, np.round(array)):
            cause = f"holds real numbers of the shape {array.shape}. If they are real and imaginary parts"
            raise InputError(
                "array", f"{cause}, and not amplitudes or phases, name the axes, as packet,tone,iq", "axes"
            )
        shape, parts = shape[:-1], ["iq"]

    long = sorted(np.argsort(shape, kind="stable")[-2:].tolist())  # the packets and the tones
    short = [axis for axis in range(len(shape)) if axis not in long]
    tones = [axis for axis in long if shape[axis] in TONE_COUNTS]
    if len(tones) == 2:  # only bins can be empty in every packet
        tones = [axis for axis in tones if _has_empty_slice(array, axis)]
    if len(tones) != 1 or len(long) != 2 or len(short) > 2 or any(shape[axis] > MOST_ANTENNAS for axis in short):
        cause = f"has the shape {array.shape}, which does not show which axis is which"
        raise InputError("array", f"{cause}; name them, as packet,tone,receive,transmit", "axes")
    names = dict(zip(short, ("receive", "transmit"), strict=False))
    names |= {axis: "tone" if axis in tones else "packet" for axis in long}
    return [names[axis] for axis in range(len(shape))] + parts


def _has_empty_slice(array: NDArray, axis: int) -> bool:
    others = tuple(other for other in range(array.ndim) if other != axis)
    return int((~array.any(axis=others)).sum()) >= 3
