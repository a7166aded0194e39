from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from csi2pc_model.cli.terminal import show
from csi2pc_model.errors import InputError


def command(
    out: Annotated[Path, Argument(help="A new folder, which gets one bag a take, such as R01/S05/walk1.")],
    subjects: Annotated[int, Option(min=1, max=1000, help="How many people, each of a different build.")] = 6,
    first_subject: Annotated[int, Option(min=1, help="The number of the first of them.")] = 1,
    room: Annotated[list[int] | None, Option(help="A room's number; may be repeated.  [default: 1]")] = None,
    action: Annotated[
        list[str] | None,
        Option(
            help="walk, exercise, visit, pair, empty, stand, sit, lie, rest or carry; repeat for more takes."
            "  [default: 3 walks, exercise, visit and pair]"
        ),
    ] = None,
    seconds: Annotated[float, Option(help="The length of each take.")] = 30.0,
    radio: Annotated[str, Option(help="atheros (3 antennas x 114 tones) or esp32 (1 x 52).")] = "atheros",
    receivers: Annotated[int, Option(help="How many receivers hear the transmitter, up to 4.")] = 1,
    rate_hz: Annotated[float, Option(help="Packets a second at each receiver.")] = 100.0,
    seed: Annotated[int, Option(help="Changes movement and noise, but not rooms or builds.")] = 0,
    height_m: Annotated[float | None, Option(help="Every subject's height, instead of their own.")] = None,
    on_sofa: Annotated[bool, Option("--on-sofa", help="Sit and lie on the sofa, not the chair and floor.")] = False,
    open_door: Annotated[bool, Option("--open-door", help="Let the teacher see into the hall.")] = False,
    teacher: Annotated[
        str,
        Option(
            help="What gives the truth: lidar, spinning, tilted, livox, depth, laser-legs, laser-waist, positions,"
            " robot-laser or robot-lidar."
        ),
    ] = "lidar",
    transforms: Annotated[bool, Option(help="Whether /tf_static and /tf place the teacher.")] = True,
    lost_share: Annotated[float, Option(help="The share of packets that each receiver loses, up to 0.9.")] = 0.0,
    diffuse: Annotated[float, Option(help="Diffuse multipath; 1 is as strong as the distinct paths together.")] = 0.0,
    drift: Annotated[float, Option(help="Slow drift of the channel; 1 is a night's worth.")] = 0.0,
    restart: Annotated[int, Option(help="Restarts of the receivers, each giving new antenna phases.")] = 0,
    moved_chair: Annotated[bool, Option("--moved-chair", help="Move the chair by half a metre.")] = False,
    moved_furniture: Annotated[bool, Option("--moved-furniture", help="Move half of the furniture.")] = False,
    moved_router: Annotated[bool, Option("--moved-router", help="Move the transmitter by half a metre.")] = False,
) -> None:
    """Write simulated recordings of CSI and its teacher."""
    from pydantic import ValidationError

    from csi2pc_model.simulation.scenario import ACTIONS, default_scenarios
    from csi2pc_model.simulation.simulate import write_simulated

    try:
        scenarios = default_scenarios(
            range(first_subject, first_subject + subjects),
            sorted(set(room or [1])),
            action or ACTIONS,
            seconds=seconds,
            radio=radio,
            receivers=receivers,
            rate_hz=rate_hz,
            seed=seed,
            height_m=height_m,
            on_sofa=on_sofa,
            open_door=open_door,
            teacher=teacher,
            transforms=transforms,
            lost_share=lost_share,
            diffuse=diffuse,
            drift=drift,
            restart=restart,
            moved_chair=moved_chair,
            moved_furniture=moved_furniture,
            moved_router=moved_router,
        )
    except ValidationError as error:
        first = error.errors()[0]
        flag = "--" + str(first["loc"][0]).replace("_", "-")
        raise InputError(f"{flag} {first['input']}", first["msg"]) from error
    write_simulated(out, scenarios)
    noun = "recording" if len(scenarios) == 1 else "recordings"
    show(f"{out}: {len(scenarios)} simulated {noun} of {seconds:g} s")
