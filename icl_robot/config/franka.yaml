# A Franka with franka_ros2, and a RealSense. docs/real-arm.md goes through it.
#   icl-robot config franka > my_arm.yaml
#   ros2 launch icl_robot franka.launch.py params:=my_arm.yaml
# Metres and radians, in the frame fr3_link0: x ahead of the arm, z up.
/**:
  ros__parameters:
    robot: fr3  # or fer, or panda: whichever starts the joints' names
    gripper: franka_hand  # or robotiq_2f_85, robotiq_2f_140, none
    prefix: ""  # "left_" where the driver has arm_prefix:=left
    cameras: [front]
    # With other fingers, or a tool in place of a gripper:
    # tool:
    #   xyz: [0.0, 0.0, 0.1034]  # between the fingertips, from the flange
    #   capsules: [[0, 0, -0.1, 0, 0, -0.03, 0.03]]  # in the tool frame: both ends and the radius

camera:
  ros__parameters:
    # Where `ros2 launch realsense2_camera rs_launch.py align_depth.enable:=true` publishes.
    front:
      color_topic: /camera/camera/color/image_raw
      depth_topic: /camera/camera/aligned_depth_to_color/image_raw
      info_topic: /camera/camera/color/camera_info

guard:
  ros__parameters:
    # REQUIRED: the box that the tool must stay in. Measure yours; until then, nothing can be armed.
    # workspace_min: [0.25, -0.35, 0.0]
    # workspace_max: [0.70, 0.35, 0.55]
    table_height: 0.0  # the table top's z. 0 is right for an arm that stands on it
    tool_speed: 0.25  # metres a second
    # keep_out: [[0.55, 0.20, 0.0, 0.70, 0.35, 0.40]]  # each a low corner and a high one

teleop:  # for `icl-robot teleop --params my_arm.yaml`
  ros__parameters:
    device: keyboard  # or gamepad, spacemouse, leader, hand
    heading: 0.0  # radians from the base's x axis to your forward; 3.1416 if you face the arm
