"""The evaluation as one offline HTML page."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from plotly.offline import get_plotlyjs

from csi2pc_model.dataset.pairs import Pairs
from csi2pc_model.evaluation import charts, wording
from csi2pc_model.evaluation.clips import context_of, make_clip, samples
from csi2pc_model.evaluation.drawn_clouds import DrawnClouds
from csi2pc_model.evaluation.evaluate import Result, judged
from csi2pc_model.evaluation.figures import BASELINES, FIGURE, METHODS
from csi2pc_model.evaluation.playback import Headline, write_page
from csi2pc_model.evaluation.summary import Summary
from csi2pc_model.evaluation.verdict import fair_baselines
from csi2pc_model.evaluation.worst_frames import worst_frames
from csi2pc_model.model.model import Model
from csi2pc_model.recordings.recording import Recording

PLOTTED_FRAMES = 20_000  # of all recordings together; beyond that, neighbours are averaged


def write_report(
    out: Path,
    model: Model,
    recordings: Sequence[Recording],
    results: Sequence[Result],
    summary: Summary,
    clouds: DrawnClouds,
) -> None:
    counted = judged(results)
    worst, sampled = worst_frames(counted), samples(counted)
    contexts = [context_of(each) for each in worst]
    clips = [make_clip(stretch, clouds) for stretch in [*sampled, *contexts]]
    worst_in_clips = [
        {"clip": len(sampled) + rank, "frame": context.frames.index(each.frame)}
        for rank, (each, context) in enumerate(zip(worst, contexts, strict=True))
    ]
    report = {
        "methods": [method.title for method in METHODS],
        "worst": worst_in_clips,
        "history": model.card.history,
        "kept": model.card.kept_check,
        **_charts(recordings, results),
    }
    figures = wording.measured_figures(summary)
    all_scanned = all(result.pairs.teacher == "cloud" for result in counted)
    write_page(
        out,
        "report.html",
        clips,
        truth_title="LiDAR" if all_scanned else "True places, with standard bodies",
        title=f"Evaluation of {model.folder.resolve().name}",
        simulated=summary["simulated"],
        headlines=_headlines(summary),
        summary=summary,
        card=model.card,
        first_recording=[result.pairs for result in results].index(sampled[0].result.pairs),
        worst=worst,
        figures=figures,
        plotted=[figure for figure in figures if figure.key in charts.PLOTTED],
        methods=METHODS,
        baselines=[METHODS[row] for row in BASELINES],
        report=report,
        plotly=get_plotlyjs(),
    )


def _headlines(summary: Summary) -> list[Headline]:
    figures = summary["overall"]["figures"]
    position, *shares = (
        Headline(FIGURE[key], figures[key]["model"]["mean"]) for key in ("position_m", "missed", "phantoms", "withheld")
    )
    if position.value is not None:
        methods = [METHODS[row] for row in fair_baselines(summary["overall"]["trained_on"])]
        errors = {method: figures["position_m"][method.key]["mean"] for method in methods}
        best = min((method for method in errors if errors[method] is not None), key=lambda method: errors[method])
        position = position._replace(baseline=best, baseline_value=errors[best])
    return [position, *shares]


def _charts(recordings: Sequence[Recording], results: Sequence[Result]) -> charts.Chart:
    stride = sum(len(result.scores) for result in results) // PLOTTED_FRAMES + 1
    by_name = {recording.name: recording for recording in recordings}
    by_room = defaultdict(list)
    for result in results:
        by_room[id(result.room)].append(result)
    of_each_recording = [
        {
            "room": list(by_room).index(id(result.room)),
            "timeline": charts.timeline(result, stride),
            "people": charts.paths(result.people, result.seconds, stride),
            "tracks": charts.paths(result.tracks, result.seconds, stride),
            "radios": _radios(by_name[result.pairs.name], result.pairs),
        }
        for result in results
    ]
    rooms = [charts.room_map(group) for group in by_room.values()]
    return {"recordings": of_each_recording, "rooms": rooms, "square": charts.SQUARE_M}


def _radios(recording: Recording, pairs: Pairs) -> charts.Chart:
    placement = recording.placement([stream.receiver for stream in pairs.streams], pairs.frame_id)
    return charts.radios(placement, pairs.to_level)
