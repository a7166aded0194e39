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
from csi2pc_model.simulation import lidar
from csi2pc_model.simulation.motion import make_people
from csi2pc_model.simulation.receiver import Receiver, receiver_frame
from csi2pc_model.simulation.room import Room, make_room
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.truth.scan import Scan
from csi2pc_model.truth.transforms import Transform

START_NS = 1_767_225_600 * 10**9  # 2026-01-01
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
        read_packets=partial(packets, scenario, room),
        read_observations=partial(scans, scenario, room),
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


def packets(scenario: Scenario, room: Room) -> Iterator[Packet]:
    people, rng = make_people(scenario, room), scenario.random("timing")
    receivers = [Receiver(scenario, room, index) for index in range(scenario.receivers)]
    for numbers in blocks(scenario.seconds * scenario.rate_hz):
        times = (numbers + rng.uniform(0, JITTER, len(numbers))) / scenario.rate_hz
        posed = [person.parts(times) for person in people]
        with one_thread():
            heard = [receiver.packets(posed, times, stamps(times)) for receiver in receivers]
        yield from chain.from_iterable(zip(*heard, strict=True))


def scans(scenario: Scenario, room: Room) -> Iterator[Scan]:
    people, rng = make_people(scenario, room), scenario.random("lidar")
    kept = lidar.room_beams(make_room(scenario.room))  # the same beams when the chair has moved
    for numbers in blocks(scenario.seconds * SCAN_HZ):
        times = FIRST_SCAN_S + numbers / SCAN_HZ
        posed = [person.parts(times) for person in people]
        with one_thread():
            clouds = [lidar.scan(room, kept, posed, moment, rng) for moment in range(len(times))]
        yield from map(Scan, stamps(times), clouds)


def blocks(count: float) -> Iterator[NDArray[np.intp]]:
    total = max(round(count), 1)
    return (np.arange(start, min(start + BLOCK, total)) for start in range(0, total, BLOCK))


def stamps(times: NDArray[np.floating]) -> list[int]:
    return (START_NS + np.rint(times * 1e9).astype(np.int64)).tolist()
