# Every parameter of every node, at its default. Copy this file, and give the copy to a launch file as config:=FILE.
# A launch argument takes the place of the parameter that it stands for.

/**/csi_driver:
  ros__parameters:
    # simulator; a bag, an MM-Fi folder or a capture; a serial port, udp://, tcp://, tcp-listen:// or pipe:COMMAND;
    # or wiros:TOPIC. Stamps are on this node's clock, and a recording's are moved to the present.
    source: simulator
    # A rig file, whose radios are all read in place of the source.
    rig: ""
    # The frame of the CSI, which tells receivers apart: give each its own. Empty keeps the source's.
    receiver: ""
    # Keep only a radio's or capture's packets from this MAC address. Empty keeps all.
    transmitter: ""
    # Needed only where a message says that the bytes can be read in two ways.
    format: ""
    chip: ""
    tone_order: ""
    time_unit: ""
    packet_rate: 0.0
    # Play a recording again when it ends.
    loop: false
    # Start only when the CSI has this many subscribers, so that none misses the beginning.
    wait_for_subscribers: 0
    # For a bag: the CSI topic (empty for all), the truth's topic if it has several, and a frame to move the truth into.
    bag_csi_topic: ""
    bag_lidar_topic: ""
    bag_frame: ""

/**/model:
  ros__parameters:
    # A trained model's folder, or simulator for the simulated room's. The node does not start without one.
    model: ""
    # auto takes the fastest path that moves points by under 1 cm; float32 takes the exact one.
    precision: auto
    # The most clouds a second, going by the packets' stamps. It can be set while the node runs.
    rate: 10.0
    # Publish even when the CSI is unlike what the model was trained on. It can be set while the node runs.
    publish_unfamiliar: false
    # Seconds after which the CSI is silent, or stale.
    timeout: 2.0
    # Also take as stale any CSI whose stamps never were near this node's clock, such as a replay's.
    live_only: false
    # The frame to publish in, which needs a pose unless the model was trained in it. Empty is map if there is a pose.
    frame_id: ""
    # Where the origin of the model's frame lies on that frame's floor: "X Y YAW [HEIGHT]", in metres and radians.
    pose: ""
    # The sensor whose frame the model was trained in still stands there, so the output keeps that frame's name.
    keep_frame: false
    # The driver's rig file. A model in its frame keeps that name, and a geometry model must have its places.
    rig: ""

/**/comparison:
  ros__parameters:
    # The most comparisons a second.
    rate: 2.0
    # The most seconds between a prediction and the truth that it is compared with.
    tolerance: 0.055
    # The crop of the recordings that trained the model, "X0 Y0 Z0 X1 Y1 Z1" in its frame. Empty keeps all.
    crop: ""

/**/recorder:
  ros__parameters:
    out: recordings  # each take becomes a new bag in this folder
    # Labels. `csi2pc train --protocol` holds out whole subjects or rooms by them.
    room: ""
    subject: ""
    action: ""
    autostart: true  # false waits for the service recorder/start
    seconds: 0.0  # end each take after this long, and with autostart exit; 0 records until stopped
    # The frame of the truth, and so of the model's clouds. It must stand still.
    # Empty is the teacher's own, or a fixed one such as map once that moves.
    frame_id: ""
    crop: ""  # "X0 Y0 Z0 X1 Y1 Z1": keep the points between these corners, in metres in that frame
    # Training pairs a scan with a packet within 0.025 s. Give less, and scans with no packet so near are left out.
    tolerance: 0.025
    lidar_shift: 0.0  # seconds to add to each scan's stamp, for a known delay

/**/trainer:
  ros__parameters:
    model: model  # the new folder for the trained model
    preset: ""  # fast, paper or geometry; empty is fast, or that of start_from
    minutes: 0.0  # fit training into this long; 0 runs the preset's whole schedule
    seed: 0
    start_from: ""  # a model to go on training from
    frame_id: ""  # move the truth into this frame; empty is its own, or a fixed one if that moves
    bag: ""  # a bag to play with ros2 bag play, or a folder of bags to read; empty listens to a player of yours
    rate: 4.0  # how many times faster to play it
    # Of that bag: the CSI topic (empty for all), and the truth's topic if it has several.
    bag_csi_topic: ""
    bag_lidar_topic: ""
