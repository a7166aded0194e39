"""Thin ROS 2 nodes over csi2pc_model."""
