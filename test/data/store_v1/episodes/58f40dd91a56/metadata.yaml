rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  duration:
    nanoseconds: 100000000
  files:
  - duration:
      nanoseconds: 100000000
    message_count: 32
    path: episode.mcap
    starting_time:
      nanoseconds_since_epoch: 1700000000000000000
  message_count: 32
  relative_file_paths:
  - episode.mcap
  starting_time:
    nanoseconds_since_epoch: 1700000000000000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 2
    topic_metadata:
      name: /observation
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/String
  - message_count: 2
    topic_metadata:
      name: /tool/pose
      offered_qos_profiles: ''
      serialization_format: cdr
      type: geometry_msgs/msg/PoseStamped
  - message_count: 2
    topic_metadata:
      name: /tool/commanded_pose
      offered_qos_profiles: ''
      serialization_format: cdr
      type: geometry_msgs/msg/PoseStamped
  - message_count: 2
    topic_metadata:
      name: /tool/wrench
      offered_qos_profiles: ''
      serialization_format: cdr
      type: geometry_msgs/msg/WrenchStamped
  - message_count: 2
    topic_metadata:
      name: /arm/joint_states
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
  - message_count: 2
    topic_metadata:
      name: /arm/capsules
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/Float64MultiArray
  - message_count: 2
    topic_metadata:
      name: /gripper/width
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/Float64
  - message_count: 2
    topic_metadata:
      name: /gripper/commanded_width
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/Float64
  - message_count: 2
    topic_metadata:
      name: /gripper/force
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/Float64
  - message_count: 2
    topic_metadata:
      name: /cameras/front/camera_info
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/CameraInfo
  - message_count: 2
    topic_metadata:
      name: /cameras/front/pose
      offered_qos_profiles: ''
      serialization_format: cdr
      type: geometry_msgs/msg/PoseStamped
  - message_count: 2
    topic_metadata:
      name: /cameras/front/color/compressed
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/CompressedImage
  - message_count: 2
    topic_metadata:
      name: /cameras/front/depth/compressedDepth
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/CompressedImage
  - message_count: 2
    topic_metadata:
      name: /cameras/unnamed1_/camera_info
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/CameraInfo
  - message_count: 2
    topic_metadata:
      name: /cameras/unnamed1_/color/compressed
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/CompressedImage
  - message_count: 2
    topic_metadata:
      name: /cameras/unnamed1_/depth
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/Image
  version: 5
