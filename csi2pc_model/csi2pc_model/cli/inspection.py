"""What `csi2pc inspect` finds in each kind of source."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from csi2pc_model.cli.live_view import StatusLine, motion_bar, stop_signals
from csi2pc_model.cli.terminal import with_option
from csi2pc_model.cli.truth_check import check_truth, pairing_findings
from csi2pc_model.csi.motion import BLOCK_PACKETS, VERDICTS_HZ, MotionDetector
from csi2pc_model.csi.packet import Packet
from csi2pc_model.csi.streams import usable_stamps
from csi2pc_model.dataset.pairing import pair_scans
from csi2pc_model.errors import InputError
from csi2pc_model.processes import parallel_map
from csi2pc_model.radios.check import SignalCheck
from csi2pc_model.radios.findings import Finding
from csi2pc_model.radios.links import is_live
from csi2pc_model.radios.live import LiveSource
from csi2pc_model.radios.live_rig import LiveRig
from csi2pc_model.radios.options import Options, advised_option
from csi2pc_model.radios.rig import is_rig_file, read_rig
from csi2pc_model.recordings.options import ReadOptions
from csi2pc_model.recordings.read import open_recordings
from csi2pc_model.recordings.recording import Recording
from csi2pc_model.reporting import progress

TOTALS = ("packets", "skipped", "scans", "paired_scans")
SHOWN_RECORDINGS = 20


class Inspection(NamedTuple):
    fields: dict[str, Any]
    lines: list[str]


def is_model(path: Path) -> bool:
    return (path / "model.json").is_file() or any(path.glob("*.safetensors"))


def inspect_model(folder: Path) -> Inspection:
    """Every file is looked at, so that a cut one shows here and not first in the node."""
    from csi2pc_model.model.folder import read_folder
    from csi2pc_model.runtime.array_files import checked_arrays

    card = read_folder(folder).card
    for file in folder.glob("[!.]*.safetensors"):
        checked_arrays(file)
    verdict = "fit to use, in the rooms and with the radio placements that it was trained on"
    fields = {"format": "model", **dict.fromkeys(TOTALS, 0), "motion_share": None, "fit": True, "verdict": verdict}
    return Inspection(fields | card.model_dump(mode="json"), ["format: model", *card.lines(), f"verdict: {verdict}"])


def open_live(source: str, options: Options) -> LiveSource | LiveRig | None:
    """The radio or the rig of radios that `source` names, if it is live."""
    if is_live(source):
        # A file piped in arrives all at once, so there the radio's own stamps say more than the host's.
        return LiveSource(source, options, None if source == "-" else time.time_ns)
    if is_rig_file(Path(source)):
        rig = read_rig(source)
        if not all(receiver.is_file for receiver in rig.receivers.values()):
            return LiveRig(rig, options)
    return None


def inspect_live(source: str, live: LiveSource | LiveRig, seconds: float) -> Inspection:
    """Shows the motion while it listens. Ctrl-C ends that early, and still gives the report."""
    check, motion, deadline = SignalCheck(with_option), MotionDetector(), time.monotonic() + seconds
    packets_came = False
    with closing(live), stop_signals() as stop, StatusLine() as status:
        while not live.ended and not stop.is_set() and (left_s := deadline - time.monotonic()) > 0:
            packets = live.read(min(left_s, 0.1))
            for packet in packets:
                check.add(packet)
            motion.push(packets)
            packets_came = packets_came or bool(packets)
            if packets_came and source != "-":
                now = motion.at(time.time_ns())
                status.show(f"motion: {now.state:<12}", motion_bar(now))
        report = check.report(live.skipped)
        if not report.packets:
            raise InputError(source, f"gave no CSI: {live.status}", advised_option(live.status))
        if isinstance(live, LiveRig) and live.silent():
            report = replace(report, further=(Finding(True, live.status),))
    fields = {"format": live.format, "scans": 0, "paired_scans": 0, **_motion_fields(motion), **report.as_dict()}
    return Inspection(fields, [f"format: {live.format}, live", _motion_line(fields), *report.lines()])


def _motion_fields(motion: MotionDetector) -> dict[str, Any]:
    return {"motion_share": motion.share, "motion_judged_s": motion.judged / VERDICTS_HZ}


def _motion_line(fields: dict[str, Any]) -> str:
    if fields["motion_share"] is None:
        return "motion: cannot judge; that takes 1.5 s of steady packets at 50 a second, or 5 s at 16"
    return f"motion: in {fields['motion_share']:.0%} of the {fields['motion_judged_s']:.1f} s that could be judged"


def inspect_recordings(path: Path, options: ReadOptions) -> Inspection:
    recordings, faults = open_recordings([path], options)
    if len(recordings) == 1 and not faults:
        return inspect_recording(recordings[0])
    results = list(progress(parallel_map(_try_recording, recordings), "inspecting", len(recordings)))
    faults += [result for result in results if isinstance(result, InputError)]
    each = [result.fields for result in results if isinstance(result, Inspection)]
    if not each:
        raise faults[0]
    return _summary(each, [with_option(fault, fault.option) for fault in faults])


def _summary(each: list[dict[str, Any]], unreadable: list[str]) -> Inspection:
    """Several recordings in one report. `each` holds their own fields."""
    count = len(each) + len(unreadable)
    unfit = sum(not fields["fit"] for fields in each) + len(unreadable)
    verdict = f"{unfit} of {count} recordings are not fit to use; mend or remove them" if unfit else "fit to use"
    reasons = sum((Counter(fields["skipped_by_reason"]) for fields in each), Counter[str]())
    formats = ", ".join(sorted({fields["format"] for fields in each}))
    totals = {name: sum(fields[name] for fields in each) for name in TOTALS}
    judged_s = sum(fields["motion_judged_s"] for fields in each)
    moving_s = sum((fields["motion_share"] or 0) * fields["motion_judged_s"] for fields in each)
    motion = {"motion_share": moving_s / judged_s if judged_s else None, "motion_judged_s": judged_s}

    lines = [f"format: {formats}", f"recordings: {count}"]
    lines += [f"{name.replace('_', ' ')}: {total}" for name, total in totals.items()]
    lines += [f"skipped: {times} x {reason}" for reason, times in reasons.most_common()]
    lines.append(_motion_line(motion))
    lines.append(f"teachers: {', '.join(sorted({fields['teacher'] or 'none' for fields in each}))}")
    for label in ("room", "subject", "action"):
        lines.append(f"{label}s: {', '.join(sorted({fields['labels'][label] or 'unlabelled' for fields in each}))}")
    if simulated := sum(fields["simulated"] for fields in each):
        lines.append(f"simulated: {simulated} recordings")
    unfit_first = sorted(each, key=lambda fields: fields["fit"])
    warnings = unreadable + [f"{fields['name']}: {fields['verdict']}" for fields in unfit_first if fields["findings"]]
    lines += warnings[:SHOWN_RECORDINGS]
    if len(warnings) > SHOWN_RECORDINGS:
        lines.append(f"and {len(warnings) - SHOWN_RECORDINGS} more, which --json lists")
    summary = {"format": formats, **totals, "skipped_by_reason": dict(reasons), "fit": not unfit, "verdict": verdict}
    return Inspection(
        summary | motion | {"recordings": each, "unreadable": unreadable}, [*lines, f"verdict: {verdict}"]
    )


def _try_recording(recording: Recording) -> Inspection | InputError:
    try:
        return inspect_recording(recording)
    except InputError as error:
        return error


def inspect_recording(recording: Recording) -> Inspection:
    truth = check_truth(recording)
    check, motion = SignalCheck(with_option), MotionDetector()
    packet_stamps = usable_stamps(_checked(recording.packets(), check, motion))
    pairing = pair_scans(packet_stamps, truth.stamps, framed=bool(recording.frames()))
    notices = [Finding(False, notice, advised_option(notice)) for notice in sorted(recording.notices)]
    report = replace(check.report(recording.skipped), further=(*truth.findings, *pairing_findings(pairing), *notices))

    scans, paired = len(truth.stamps), len(pairing.paired)
    labels = recording.labels._asdict()
    fields = {
        "format": recording.format,
        "name": recording.name,
        "teacher": recording.teacher,
        "truth": truth.summary,
        "scans": scans,
        "paired_scans": paired,
        "scans_by_people": dict(sorted(truth.people.items())),
        "labels": labels,
        "simulated": recording.simulated,
        "frame_id": recording.frame_id if scans else "",
        **_motion_fields(motion),
    }
    lines = [f"format: {recording.format}, simulated" if recording.simulated else f"format: {recording.format}"]
    lines += [f"{name}: {value}" for name, value in labels.items() if value]
    lines.append(f"truth: {truth.summary}")
    if scans:
        lines += [f"scans: {scans}, {paired} paired with CSI, in frame {recording.frame_id}", truth.people_line()]
    else:
        lines.append("scans: 0")
    return Inspection(fields | report.as_dict(), [*lines, _motion_line(fields), *report.lines()])


def _checked(packets: Iterator[Packet], check: SignalCheck, motion: MotionDetector) -> Iterator[Packet]:
    while block := list(islice(packets, BLOCK_PACKETS)):
        for packet in block:
            check.add(packet)
        motion.push(block)
        yield from block
