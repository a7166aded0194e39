rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 989820470
  files:
  - duration:
      nanoseconds: 989820470
    message_count: 112
    path: bag_v1.mcap
    starting_time:
      nanoseconds_since_epoch: 1767225600000328619
  message_count: 112
  relative_file_paths:
  - bag_v1.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1767225600000328619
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
      type_description_hash: 
        RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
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
      type_description_hash: 
        RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
  - message_count: 100
    topic_metadata:
      name: /csi
      offered_qos_profiles: []
      serialization_format: cdr
      type: csi2pc_msgs/msg/Csi
      type_description_hash: 
        RIHS01_e465d31a5e5d315dfd2d954f12dd76fc3912987e21c8569aecc8c0baa5295b2f
  - message_count: 10
    topic_metadata:
      name: /lidar
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/PointCloud2
      type_description_hash: 
        RIHS01_9198cabf7da3796ae6fe19c4cb3bdd3525492988c70522628af5daa124bae2b5
  version: 9
