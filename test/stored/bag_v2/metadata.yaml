rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 1980000000
  files:
  - duration:
      nanoseconds: 1980000000
    message_count: 222
    path: bag_v2.mcap
    starting_time:
      nanoseconds_since_epoch: 1700000000000000000
  message_count: 222
  relative_file_paths:
  - bag_v2.mcap
  ros_distro: jazzy
  starting_time:
    nanoseconds_since_epoch: 1700000000000000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 1
    topic_metadata:
      name: /csi2pc/labels
      offered_qos_profiles:
      - avoid_ros_namespace_conventions: false
        deadline:
          nsec: 0
          sec: 0
        depth: 1
        durability: transient_local
        history: keep_last
        lifespan:
          nsec: 0
          sec: 0
        liveliness: automatic
        liveliness_lease_duration:
          nsec: 0
          sec: 0
        reliability: reliable
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 1
    topic_metadata:
      name: /tf_static
      offered_qos_profiles:
      - avoid_ros_namespace_conventions: false
        deadline:
          nsec: 0
          sec: 0
        depth: 1
        durability: transient_local
        history: keep_last
        lifespan:
          nsec: 0
          sec: 0
        liveliness: automatic
        liveliness_lease_duration:
          nsec: 0
          sec: 0
        reliability: reliable
      serialization_format: cdr
      type: tf2_msgs/msg/TFMessage
      type_description_hash: RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
  - message_count: 100
    topic_metadata:
      name: /csi
      offered_qos_profiles: []
      serialization_format: cdr
      type: csi2pc_msgs/msg/Csi
      type_description_hash: RIHS01_e465d31a5e5d315dfd2d954f12dd76fc3912987e21c8569aecc8c0baa5295b2f
  - message_count: 101
    topic_metadata:
      name: /tf
      offered_qos_profiles: []
      serialization_format: cdr
      type: tf2_msgs/msg/TFMessage
      type_description_hash: RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
  - message_count: 19
    topic_metadata:
      name: /scan
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/LaserScan
      type_description_hash: RIHS01_64c191398013af96509d518dac71d5164f9382553fce5c1f8cca5be7924bd828
  version: 9
