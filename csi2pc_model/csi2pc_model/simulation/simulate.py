"""A scenario, played out as a recording."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from csi2pc_model.csi.packet import Packet
from csi2pc_model.files import staged
from csi2pc_model.processes import parallel_map
from csi2pc_model.radios.rig import TRANSMITTER_FRAME
from csi2pc_model.recordings.bag_writer import write_bag
from csi2pc_model.recordings.recording import Labels, MemoryRecording, Recording
from csi2pc_model.reporting import progress
from csi2pc_model.simulation import teachers
from csi2pc_model.simulation.receiver import Receiver, receiver_frame
from csi2pc_model.simulation.room import room_for
from csi2pc_model.simulation.scenario import Scenario
from csi2pc_model.simulation.scene import make_scene
from csi2pc_model.simulation.sensors import mounting
from csi2pc_model.simulation.timing import blocks, one_thread, stamps
from csi2pc_model.truth.levelling import rotation_to_level
from csi2pc_model.truth.transforms import TimedTransforms, Transform

JITTER = 0.05  # a packet is late by up to this share of the period


@dataclass(eq=False)
class SimulatedRecording(MemoryRecording):
    read_moving_transforms: Callable[[], Iterable[TimedTransforms]] = list

    def moving_transforms(self) -> Iterator[TimedTransforms]:
        return iter(self.read_moving_transforms())


def simulate(scenario: Scenario) -> Recording:
    """The take as its bag would be read. Nothing is worked out until it is read, and each pass gives the same data."""
    recording = as_published(scenario)
    if scenario.has_odometry:
        recording.frame_id = "room"
        recording.read_observations = partial(teachers.scans_by_odometry, scenario)
    elif scenario.transforms and scenario.teacher != "positions":
        up = mounting(scenario.teacher, room_for(scenario))[2, :3]
        recording.to_level = rotation_to_level(up)
    return recording


def as_published(scenario: Scenario) -> SimulatedRecording:
    """The take as its drivers would publish it: scans in the sensor's own frame, with /tf beside them."""
    room_label, subject_label, _ = scenario.name.split("/")
    return SimulatedRecording(
        name=scenario.name,
        read_packets=partial(packets, scenario),
        read_observations=partial(teachers.observations, scenario),
        read_moving_transforms=partial(teachers.odometry, scenario),
        teacher=teachers.teacher_kind(scenario),
        frame_id=teachers.teacher_frame(scenario),
        labels=Labels(room_label, subject_label, scenario.action),
        transforms=static_transforms(scenario),
        simulated=True,
    )


def static_transforms(scenario: Scenario) -> tuple[Transform, ...]:
    room, frame = room_for(scenario), teachers.teacher_frame(scenario)
    transforms = []
    if scenario.transforms and scenario.teacher != "positions":
        parent = "base_link" if scenario.has_odometry else "room"
        transforms.append(Transform.from_matrix(parent, frame, mounting(scenario.teacher, room)))
    if scenario.has_odometry:
        transforms.append(Transform("room", "odom", (0.0, 0.0, 0.0)))
    transforms.append(Transform("room", TRANSMITTER_FRAME, tuple(room.transmitter.tolist())))
    for index in range(scenario.receivers):
        transforms.append(Transform("room", receiver_frame(index), tuple(room.receivers[index].tolist())))
    return tuple(transforms)


def write_simulated(out: Path, scenarios: Sequence[Scenario]) -> None:
    """Write one bag for each scenario, under its name. `out` appears only when all are whole."""
    with staged(out) as draft:
        draft.mkdir()
        written = parallel_map(write_take, scenarios, [draft / scenario.name for scenario in scenarios])
        list(progress(written, "Simulating", len(scenarios)))


def write_take(scenario: Scenario, out: Path) -> None:
    write_bag(as_published(scenario), out)


def packets(scenario: Scenario) -> Iterator[Packet]:
    scene, rng = make_scene(scenario), scenario.random("timing")
    receivers = [Receiver(scenario, scene.room, index) for index in range(scenario.receivers)]
    for numbers in blocks(scenario.seconds * scenario.rate_hz):
        times = (numbers + rng.uniform(0, JITTER, len(numbers))) / scenario.rate_hz
        movers = scene.movers(times)
        with one_thread():
            by_receiver = [receiver.packets(movers, times, stamps(times)) for receiver in receivers]
        for copies in zip(*by_receiver, strict=True):
            for receiver, packet in zip(receivers, copies, strict=True):
                if not receiver.loses_next_packet():
                    yield packet
