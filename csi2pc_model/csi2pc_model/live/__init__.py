"""The logic of the nodes, with no ROS: buffers, takes, playing and replay."""
