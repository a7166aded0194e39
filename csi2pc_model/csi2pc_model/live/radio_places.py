"""Notices radios that stand elsewhere than a model was made for. A model that goes by their places cannot tell."""

from collections.abc import Sequence

from csi2pc_model.model.card import Card
from csi2pc_model.presets.preset import UntaughtPreset
from csi2pc_model.presets.registry import make_preset
from csi2pc_model.recordings.placement import placement_by
from csi2pc_model.truth.transforms import Transform


class RadioPlaces:
    """What rig files and recordings say of the radios.

    Each rig's transforms are judged by themselves, since another room's rig also has a frame named transmitter.
    """

    def __init__(self) -> None:
        self._rigs: dict[str, Sequence[Transform]] = {}  # the newest transforms that place each frame

    def add(self, transforms: Sequence[Transform]) -> None:
        for transform in transforms:
            self._rigs[transform.child] = transforms

    def fault(self, card: Card) -> str:
        """Which radio has moved, if one has and the model goes by its place."""
        preset = make_preset(card.network, card.streams)
        if not isinstance(preset, UntaughtPreset):
            return ""
        for stream in card.streams:
            transforms = self._rigs.get(stream.receiver, ())
            moved = preset.moved_radio(placement_by(transforms, [stream.receiver], card.frame_id))
            if moved:
                return f"{moved}; make a model for these places"
        return ""
