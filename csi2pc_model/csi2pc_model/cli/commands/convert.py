from pathlib import Path
from typing import Annotated

import typer

from csi2pc_model.cli import options
from csi2pc_model.files import staged
from csi2pc_model.terminal import progress, say


def command(
    source: Annotated[Path, typer.Argument(help="A capture, an MM-Fi tree, or a bag to make whole.")],
    out: Annotated[Path, typer.Argument(help="The new bag; for several recordings, a new folder of bags.")],
    csi_topic: options.CsiTopic = "",
    lidar_topic: options.LidarTopic = "",
    frame: options.Frame = "",
    crop: options.Crop = None,
    format: options.Format = "",
    chip: options.Chip = "",
    tone_order: options.ToneOrder = "",
    transmitter: options.Transmitter = "",
) -> None:
    """Turn a capture or an MM-Fi tree into a ROS 2 bag, or make a cut bag whole."""
    from csi2pc_model.recordings.bag_writer import write_bag
    from csi2pc_model.recordings.read import find_recordings
    from csi2pc_model.recordings.recording import tally

    radio = {"format": format, "chip": chip, "tone_order": tone_order, "transmitter": transmitter}
    recordings = find_recordings([source], options.read_options(csi_topic, lidar_topic, frame, crop, **radio))
    with staged(out) as draft:
        for recording in progress(recordings, "converting", len(recordings)):
            write_bag(recording, draft / recording.name if len(recordings) > 1 else draft)
            for notice in sorted(recording.notices) + [tally(recording.skipped)] * bool(recording.skipped):
                say(f"{recording.name}: {notice}")
    print(out)
