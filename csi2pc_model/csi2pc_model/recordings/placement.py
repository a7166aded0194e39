"""Between the radios' places and the static transforms that store them."""

from collections.abc import Iterable

from csi2pc_model.radios.rig import DEFAULT_FRAME, TRANSMITTER_FRAME, Place, Placement
from csi2pc_model.truth.transforms import Transform, TransformHistory


def placement_transforms(placement: Placement) -> tuple[Transform, ...]:
    """What /tf_static says of a placement: each radio is a frame, named as its packets name it."""
    places = {TRANSMITTER_FRAME: placement.transmitter, **placement.receivers}
    return tuple(Transform(placement.frame, name, place) for name, place in places.items() if place)


def placement_by(
    transforms: Iterable[Transform], receivers: Iterable[str], frame: str = "", preferred: str = ""
) -> Placement:
    """The places in `frame`; else in `preferred`, if the radios are joined to it; else in the frame they hang from."""
    history, names = TransformHistory(transforms), list(receivers)
    placed = [name for name in (TRANSMITTER_FRAME, *names) if name.lstrip("/") in history.frames]
    if not frame and not placed:
        frame = preferred or DEFAULT_FRAME
    elif not frame:
        frame = preferred if preferred and history.joins(placed[0], preferred) else history.fixed_frame(placed[0])

    places: dict[str, Place] = {}
    for name in placed:
        matrix = history.matrix(name, frame, 0)
        if matrix is not None:
            x, y, z = matrix[:3, 3].tolist()
            places[name] = (x, y, z)
    return Placement(frame, places.pop(TRANSMITTER_FRAME, None), places)
