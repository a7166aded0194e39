"""What `csi2pc inspect` says of a recording's truth. It finds the truth as training does, so the two agree."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from csi2pc_model.cli.terminal import with_option
from csi2pc_model.dataset.pairing import SILENT_RECEIVER, TOLERANCE_S, Pairing
from csi2pc_model.errors import InputError
from csi2pc_model.radios.findings import Finding
from csi2pc_model.recordings.recording import Recording

TEACHERS = {
    "cloud": "3D scans{source}",
    "laser": "2D laser scans{source}, so clouds hold a standard body",
    "positions": "positions{source}, so clouds hold a standard body",
}


@dataclass
class TruthReport:
    summary: str
    stamps: list[int] = field(default_factory=list)  # of the moments that training would get
    people: Counter[int] = field(default_factory=Counter)  # how many moments have each number of people
    findings: list[Finding] = field(default_factory=list)

    def people_line(self) -> str:
        shares = [f"{count} in {moments / len(self.stamps):.0%}" for count, moments in sorted(self.people.items())]
        return f"people: {', '.join(shares)} of the scans"


def check_truth(recording: Recording) -> TruthReport:
    try:
        if not recording.teacher:
            next(recording.observations(), None)  # raises if there are several to choose from
            return TruthReport(f"none; it {recording.why_no_truth()}")
        return _read_truth(recording)
    except InputError as error:
        finding = Finding(False, f"its truth cannot be used: {with_option(error.cause, error.option)}")
        return TruthReport("not usable", findings=[finding])


def _read_truth(recording: Recording) -> TruthReport:
    from csi2pc_model.truth.separation import find_truth  # slow to import, and a capture does not need it

    truth = find_truth(recording.observations, recording.to_level)
    source = f" from {recording.truth_source}" if recording.truth_source else ""
    report = TruthReport(TEACHERS[recording.teacher].format(source=source))
    for moment in truth.moments:
        report.stamps.append(moment.stamp_ns)
        report.people[len(moment.people)] += 1
    degrees = np.degrees(np.arccos(truth.to_level[2, 2].clip(-1, 1)))
    if degrees >= 0.5:
        report.summary += f"; levelled by {degrees:.0f} degrees, by the {'floor' if truth.tilt else 'transforms'}"
    if not report.stamps:
        report.findings.append(Finding(False, "none of its truth is usable; the skipped records say why"))
    return report


def pairing_findings(pairing: Pairing) -> list[Finding]:
    scans, paired, silent = len(pairing.reasons), len(pairing.paired), pairing.dropped[SILENT_RECEIVER]
    if silent > scans / 10:
        text = f"only {paired} of {scans} scans pair with CSI, since a receiver was silent for {silent}"
        return [Finding(not paired, f"{text}; check that receiver's power and link")]
    if pairing.streams and paired < scans / 2:
        text = f"only {paired} of {scans} scans have a packet within {TOLERANCE_S * 1000:.0f} ms"
        return [Finding(not paired, f"{text}; record both at once, on one clock, with steady traffic")]
    return []
