"""A scenario, played out as a recording."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from csi2pc_model.csi.packet import Packet
from csi2pc_model.files import staged
from csi2pc_model.processes import parallel_map
from csi2pc_model.recordings.bag_writer import write_bag
from csi2pc_model.recordings.recording import Labels, MemoryRecording, Recording
from csi2pc_model.reporting import progress
from csi2pc_model.simulation.lidar import ThinnedLidar
from csi2pc_model.simulation.receiver import Receiver, receiver_frame
from csi2pc_model.simulation.room import make_room
from csi2pc_model.simulation.scenario import START_NS, Scenario
from csi2pc_model.simulation.scene import make_scene
from csi2pc_model.truth.scan import Scan
from csi2pc_model.truth.transforms import Transform

SCAN_HZ = 10
FIRST_SCAN_S = 0.09  # as in MM-Fi, a scan goes with the last of its ten packets
JITTER = 0.05  # a packet is late by up to this share of the period
BLOCK = 50  # moments worked out at once

# Products this small cost several times the processor time when BLAS shares them among threads.
one_thread = partial(ThreadpoolController().limit, limits=1, user_api="blas")


def simulate(scenario: Scenario) -> Recording:
    """Nothing is worked out until it is read, and each pass gives the same data."""
    room = make_room(scenario.room, scenario.moved_chair, scenario.moved_router)
    places = {"lidar": room.lidar, "transmitter": room.transmitter}
    places |= {receiver_frame(index): room.receivers[index] for index in range(scenario.receivers)}
    room_label, subject_label, _ = scenario.name.split("/")
    return MemoryRecording(
        name=scenario.name,
        read_packets=partial(packets, scenario),
        read_observations=partial(scans, scenario),
        frame_id="lidar",
        labels=Labels(room_label, subject_label, scenario.action),
        transforms=tuple(Transform("room", frame, tuple(place.tolist())) for frame, place in places.items()),
        simulated=True,
    )


def write_simulated(out: Path, scenarios: Sequence[Scenario]) -> None:
    """Write one bag for each scenario, under its name. `out` appears only when all are whole."""
    with staged(out) as draft:
        draft.mkdir()
        recordings = [simulate(scenario) for scenario in scenarios]
        written = parallel_map(write_bag, recordings, [draft / recording.name for recording in recordings])
        list(progress(written, "Simulating", len(recordings)))


def packets(scenario: Scenario) -> Iterator[Packet]:
    scene, rng = make_scene(scenario), scenario.random("timing")
    receivers = [Receiver(scenario, scene.room, index) for index in range(scenario.receivers)]
    for numbers in blocks(scenario.seconds * scenario.rate_hz):
        times = (numbers + rng.uniform(0, JITTER, len(numbers))) / scenario.rate_hz
        movers = scene.movers(times)
        with one_thread():
            heard = [receiver.packets(movers, times, stamps(times)) for receiver in receivers]
        yield from chain.from_iterable(zip(*heard, strict=True))


def scans(scenario: Scenario) -> Iterator[Scan]:
    scene, lidar = make_scene(scenario), ThinnedLidar(scenario)
    for numbers in blocks(scenario.seconds * SCAN_HZ):
        times = FIRST_SCAN_S + numbers / SCAN_HZ
        movers = scene.movers(times)
        with one_thread():
            clouds = [lidar.scan(movers, moment) for moment in range(len(times))]
        yield from map(Scan, stamps(times), clouds)


def blocks(count: float) -> Iterator[NDArray[np.intp]]:
    total = max(round(count), 1)
    return (np.arange(start, min(start + BLOCK, total)) for start in range(0, total, BLOCK))


def stamps(times: NDArray[np.floating]) -> list[int]:
    return (START_NS + np.rint(times * 1e9).astype(np.int64)).tolist()
