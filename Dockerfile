# csi2pc on the official ROS 2 image, built as a colcon workspace in /ws. See docs/install.md.
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /ws

# The dependencies come first, so that a change to the code does not install them again.
COPY csi2pc_msgs/package.xml needs/csi2pc_msgs/
COPY csi2pc_model/package.xml csi2pc_model/requirements.txt needs/csi2pc_model/
COPY csi2pc_ros/package.xml csi2pc_ros/sourced.txt needs/csi2pc_ros/
COPY test/requirements.txt needs/test/
# Ubuntu keeps only the newest version of a package, so a pinned one would soon be gone.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-venv \
    && rosdep update --rosdistro "$ROS_DISTRO" \
    && DEBIAN_FRONTEND=noninteractive rosdep install --from-paths needs --ignore-src -y \
    && rm -rf /var/lib/apt/lists/*

# Give PyTorch's CPU index here to leave out several gigabytes of CUDA libraries.
ARG PIP_EXTRA_INDEX_URL
ENV PATH=/ws/venv/bin:$PATH
RUN /usr/bin/python3 -m venv --system-site-packages venv \
    && pip install --no-cache-dir \
        -r needs/csi2pc_model/requirements.txt -r needs/csi2pc_ros/sourced.txt -r needs/test/requirements.txt

COPY . src/csi2pc
RUN /ros_entrypoint.sh python -m colcon build --base-paths src

# ROS writes its logs here, so that the container may run as any user, or with --read-only --tmpfs /tmp.
ENV ROS_HOME=/tmp/ros
ENTRYPOINT ["/bin/bash", "-c", "source /ws/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "csi2pc_ros", "live.launch.py"]
