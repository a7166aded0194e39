import socket

from radios.builders import decode, pcap, ruview

from csi2pc_model.recordings.messages import csi_packet
from csi2pc_msgs.msg import Csi


def test_each_ruview_node_gets_a_frame_of_its_own(graph):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    csi = graph.collect(Csi, "csi")
    graph.start("csi_driver", source=f"udp://127.0.0.1:{address[1]}", wait_for_subscribers=1)
    graph.status("csi_driver", "silent")
    datagrams = [ruview(node=node) for node in (1, 2) * 10]
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for datagram in datagrams:
            sender.sendto(datagram, address)
    graph.wait(lambda: len(csi) == len(datagrams))
    for message, packet in zip(csi, decode(pcap(datagrams))[0], strict=True):
        assert csi_packet(message).stream == packet.stream
        assert (csi_packet(message).values == packet.values).all()
    assert {message.header.frame_id for message in csi} == {"node1", "node2"}
