"""The poses that people hold, or pass through. Angles are in radians, and all are zero when standing."""

from typing import Literal, NamedTuple

import numpy as np

from csi2pc_model.simulation.body import ANKLE_HEIGHT, SHIN, THIGH

Posture = Literal["upright", "sitting", "lying", "changing"]
Sides = tuple[float, float]  # left, right


class Joints(NamedTuple):
    shoulder: Sides = (0, 0)  # the arm forward
    spread: Sides = (0, 0)  # the arm out to the side
    elbow: Sides = (0, 0)
    hip: Sides = (0, 0)
    knee: Sides = (0, 0)
    toes: Sides = (0, 0)  # up from level
    lean: Sides = (0, 0)  # the trunk forward; both entries are the same

    def feet_ahead(self) -> float:
        """How far the ankles are in front of the hips, as a share of the body's height."""
        hip, knee = self.hip[0], self.knee[0]
        return float(THIGH * np.sin(hip) + SHIN * np.sin(hip - knee))


def both(**angles: float) -> Joints:
    """A pose that is the same on the left and on the right."""
    return Joints(**{joint: (angle, angle) for joint, angle in angles.items()})


# The peak of each exercise.
EXERCISES = {
    "arms out": both(spread=1.5),
    "arms overhead": both(spread=2.7),
    "wave left": Joints(spread=(2.2, 0), elbow=(0.6, 0)),
    "wave right": Joints(spread=(0, 2.2), elbow=(0, 0.6)),
    "squat": both(shoulder=1.9, hip=1.3, knee=2.0, lean=0.5),
    "bow": both(shoulder=1.0, hip=0.2, knee=0.2, lean=1.1),
    "left knee up": Joints(shoulder=(0, 0.6), elbow=(0, 1.4), hip=(1.4, 0), knee=(1.5, 0)),
    "right knee up": Joints(shoulder=(0.6, 0), elbow=(1.4, 0), hip=(0, 1.4), knee=(0, 1.5)),
}

STANDING = Joints()
HALF_SEATED = both(shoulder=0.9, elbow=0.3, hip=1.0, knee=1.2, lean=0.6)
CROUCHED = both(shoulder=1.2, elbow=0.3, hip=1.8, knee=2.3, lean=0.6)
KNEES_UP = both(shoulder=0.7, elbow=0.6, hip=2.3, knee=1.55, lean=-0.1)
FLAT = both(spread=0.1, hip=1.6, knee=0.1, toes=1.2, lean=-np.pi / 2)
RECLINED = both(elbow=0.5, hip=2.45, knee=1.85, lean=-1.3)  # a sofa is short: knees up, and head on its arm
STOOPED = both(shoulder=1.2, hip=0.4, knee=0.6, lean=0.7)
CARRYING = both(shoulder=0.4, elbow=0.3, lean=0.1)


def seated(hips_height: float) -> Joints:
    """Sitting with the hips at this share of the body's height. Long legs stretch forward, and short ones dangle."""
    hip = 1.5
    room_for_shin = hips_height - ANKLE_HEIGHT - THIGH * np.cos(hip)
    shin_forward = np.arccos(min(room_for_shin / SHIN, 1))
    return both(shoulder=0.15, elbow=0.9, hip=hip, knee=hip - shin_forward, lean=-0.05)
