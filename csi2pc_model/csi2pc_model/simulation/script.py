"""Takes in which someone comes in through the door, does one thing after another, and leaves."""

from typing import NamedTuple

import numpy as np

from csi2pc_model.errors import InputError
from csi2pc_model.simulation import postures
from csi2pc_model.simulation.body import CHEST_DEPTH, THIGH_DEPTH, Build
from csi2pc_model.simulation.postures import Joints, Posture
from csi2pc_model.simulation.room import Array, Room, Seat
from csi2pc_model.simulation.route import BRISK_M_S, TURN_S
from csi2pc_model.simulation.scenario import Scenario

EMPTY_SHARE = 0.1  # of the take, at its start and again at its end
LONGEST_EMPTY_S = 10.0
SHORTEST_STAY_S = 2.0
SEAT_STEP = 0.27  # from where someone stands to where they sit down, as a share of their height
GRIP_M = 0.5  # from a person to the middle of the chair that they carry


class Keyframe(NamedTuple):
    time: float
    posture: Posture = "upright"
    joints: Joints = postures.STANDING
    shift: Array = np.zeros(2)  # (xy), from where the person last stood to their hips
    lowest_hips_m: float = 0.0  # the height of the hips when they rest on a seat or the floor


class Script:
    """One person's stops and keyframes. Each method adds a step, and moves the clock on."""

    def __init__(self, room: Room, build: Build, start_s: float, stay_s: float) -> None:
        self.room, self.build, self.stay_s = room, build, stay_s
        self.now, self.here = start_s, room.entrance[0]
        self.stops = [(self.now, *self.here)]
        self.keyframes = [Keyframe(0.0)]
        self.stays = 0
        self.carrying: tuple[float, float] | None = None  # when the chair is picked up, and put down

    def walk(self, *places: Array) -> None:
        self.stops.append((self.now, *self.here))
        for place in places:
            self.now += float(np.linalg.norm(place - self.here)) / self.build.pace_m_s
            self.here = place
            self.stops.append((self.now, *place))

    def face(self, direction: Array) -> None:
        """Turn on the spot. A route faces the way that it last went, so this is a step of one millimetre."""
        self.walk(self.here + 0.001 * direction / np.linalg.norm(direction))

    def approach(self, place: Array, facing: Array) -> None:
        """Walk to a place at the edge of the free floor, and turn there."""
        self.walk(self.room.nearest_free(place), place)
        self.face(facing)
        self.hold(TURN_S / 2)

    def hold(self, seconds: float) -> None:
        self.move(seconds, self.keyframes[-1])

    def stay(self) -> None:
        self.stays += 1
        self.hold(self.stay_s)

    def move(self, seconds: float, *poses: Keyframe) -> None:
        """Pass through each pose in turn, taking `seconds` for each."""
        for pose in poses:
            self.now += seconds
            self.keyframes.append(pose._replace(time=self.now))

    def sit(self, seat: Seat, then_lie: bool = False) -> None:
        """Sit down, stay and get up. With `then_lie`, lie along the seat before getting up."""
        self.sit_down(seat)
        self.stay()
        if then_lie:
            self.lie_along(seat)
        self.get_up()

    def sit_down(self, seat: Seat) -> None:
        height = self.build.height_m
        on_seat = seat.height_m + THIGH_DEPTH * height
        back = -seat.facing * SEAT_STEP * height
        self.approach(seat.place - back, seat.facing)
        halfway = Keyframe(0, "changing", postures.HALF_SEATED, 0.6 * back, on_seat)
        self.move(0.9, halfway, Keyframe(0, "sitting", postures.seated(on_seat / height), back, on_seat))

    def get_up(self) -> None:
        seated = self.keyframes[-1]
        halfway = seated._replace(posture="changing", joints=postures.HALF_SEATED, shift=0.6 * seated.shift)
        self.move(0.9, halfway, Keyframe(0))
        self.hold(TURN_S / 2)
        self.walk(self.room.nearest_free(self.here))

    def lie_along(self, sofa: Seat) -> None:
        """From sitting, swing the legs up and lie back; stay; and sit up again."""
        seated = self.keyframes[-1]
        on_back = sofa.height_m + CHEST_DEPTH * self.build.girth * self.build.height_m
        legs_up = Keyframe(0, "changing", postures.KNEES_UP, seated.shift, on_back)
        lying = legs_up._replace(posture="lying", joints=postures.RECLINED)
        self.move(0.9, legs_up)
        self.face(np.array([-sofa.facing[1], sofa.facing[0]]))
        self.hold(TURN_S / 2)
        self.move(1.4, lying)
        self.stay()
        self.move(1.4, legs_up)
        self.hold(TURN_S / 2)
        self.face(sofa.facing)
        self.move(0.9, seated)

    def lie_on_floor(self, rng: np.random.Generator) -> None:
        """Crouch, sit back and lie flat; stay; and get up the same way."""
        height, (low, high) = self.build.height_m, self.room.free
        hips = rng.uniform(low + 1.0, high - 1.0)  # with room for the whole body, whichever way it lies
        angle = rng.uniform(0, 2 * np.pi)
        facing = np.array([np.cos(angle), np.sin(angle)])
        back = -facing * postures.KNEES_UP.feet_ahead() * height
        on_back = CHEST_DEPTH * self.build.girth * height
        crouched = Keyframe(0, "changing", postures.CROUCHED, -facing * postures.CROUCHED.feet_ahead() * height)
        knees_up = Keyframe(0, "changing", postures.KNEES_UP, back, on_back)
        self.approach(hips - back, facing)
        self.move(1.2, crouched, knees_up, Keyframe(0, "lying", postures.FLAT, back, on_back))
        self.stay()
        self.move(1.2, knees_up, crouched, Keyframe(0))
        self.hold(TURN_S / 2)

    def carry_chair(self, rng: np.random.Generator) -> None:
        """Take the chair from its wall, put it down on the free floor, and stand by it."""
        chair, (low, high) = self.room.seats["chair"], self.room.free
        stooped, carrying = Keyframe(0, joints=postures.STOOPED), Keyframe(0, joints=postures.CARRYING)
        self.approach(chair.place + GRIP_M * chair.facing, -chair.facing)
        self.move(0.8, stooped)
        picked_up = self.now
        self.move(0.8, carrying)
        spot = rng.uniform(low + 0.5, high - (1.0, 0.5))
        self.approach(spot, facing=spot - self.room.entrance[-1])  # the chair then does not block the way out
        self.move(0.8, stooped)
        self.carrying = (picked_up, self.now)
        self.move(0.8, Keyframe(0))
        self.stay()


def make_script(scenario: Scenario, room: Room, build: Build) -> Script:
    """The scenario's action, with its stays stretched to fill the take. People hurry if time is short."""
    empty_s = min(EMPTY_SHARE * scenario.seconds, LONGEST_EMPTY_S)
    for pace_m_s in (build.pace_m_s, BRISK_M_S):
        paced = build._replace(pace_m_s=pace_m_s)
        trial = act(scenario, Script(room, paced, empty_s, SHORTEST_STAY_S))
        spare_s = scenario.seconds - empty_s - trial.now
        if spare_s >= 0:
            return act(scenario, Script(room, paced, empty_s, SHORTEST_STAY_S + spare_s / trial.stays))
    needed_s = np.ceil((trial.now - empty_s) / (1 - 2 * EMPTY_SHARE))
    raise InputError(scenario.name, f"needs at least {needed_s:g} s; ask for a longer take", option="seconds")


def act(scenario: Scenario, script: Script) -> Script:
    room, rng = script.room, scenario.random("script")
    if scenario.on_sofa and "sofa" not in room.seats:
        raise InputError(scenario.name, f"room {scenario.room} has no sofa; choose another", option="room")
    seat = room.seats["sofa" if scenario.on_sofa else "chair"]

    script.walk(*room.entrance[1:])
    match scenario.action:
        case "sit":
            script.sit(seat)
        case "lie" if scenario.on_sofa:
            script.sit_down(seat)
            script.lie_along(seat)
            script.get_up()
        case "lie":
            script.lie_on_floor(rng)
        case "rest":
            script.walk(*room.spots(rng, 2))
            script.sit(seat, then_lie=scenario.on_sofa)
            if not scenario.on_sofa:
                script.lie_on_floor(rng)
        case "carry":
            script.carry_chair(rng)
        case "stand":
            script.walk(*room.spots(rng, 1))
            script.stay()
    script.walk(*room.entrance[::-1])
    return script
