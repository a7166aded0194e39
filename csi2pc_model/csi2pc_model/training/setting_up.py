"""From the radios' places to a model folder, for a preset that has nothing to train."""

from collections.abc import Sequence
from pathlib import Path

from csi2pc_model.dataset.pairs import load_pairs
from csi2pc_model.errors import InputError
from csi2pc_model.files import staged
from csi2pc_model.model.card import Card
from csi2pc_model.model.folder import write_card
from csi2pc_model.presets.common.settings import Settings
from csi2pc_model.presets.preset import UntaughtPreset
from csi2pc_model.presets.registry import make_preset, preset_type
from csi2pc_model.recordings.placement import placement_by
from csi2pc_model.recordings.recording import Recording


def needs_no_training(settings: Settings) -> bool:
    return issubclass(preset_type(settings.preset), UntaughtPreset)


def set_up(recordings: Sequence[Recording], out: Path, settings: Settings) -> Card:
    """Only the first recording's CSI is read. The others must have their radios in the same places."""
    first = recordings[0]
    [pairs] = load_pairs([first])
    preset = make_preset(settings, pairs.streams)
    assert isinstance(preset, UntaughtPreset)
    receivers = [stream.receiver for stream in pairs.streams]
    # Not a teacher's frame, which may be tilted or off the floor.
    placement = placement_by(first.transforms, receivers, first.options.frame)
    preset.set_up(pairs, placement, first.options.crop)
    for other in recordings[1:]:
        if moved := preset.moved_radio(other.placement(receivers, placement.frame)):
            cause = f"{moved}; a model has one placement, which it takes from {first.name}"
            raise InputError(other.path or other.name, cause)
    card = Card(network=preset.settings, streams=pairs.streams, frame_id=placement.frame, standard_body=True)
    with staged(out) as draft:
        write_card(draft, card)
    return card
