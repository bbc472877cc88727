# A UR with ur_robot_driver, and a RealSense. docs/real-arm.md goes through it.
#   icl-robot config ur > my_arm.yaml
#   ros2 launch icl_robot ur.launch.py params:=my_arm.yaml
# Metres and radians, in the frame base_link. The pendant's x and y have the opposite signs.
/**:
  ros__parameters:
    robot: ur5e  # or ur3e, ur10e: the driver's ur_type
    # REQUIRED: the URDF ends at the flange, so nothing can be armed until you say what is on it.
    # gripper: robotiq_2f_85  # or robotiq_2f_140, or none with the tool below
    prefix: ""  # the driver's tf_prefix
    cameras: [front]
    # With an adapter plate or other fingers, or a tool in place of a gripper:
    # tool:
    #   xyz: [0.0, 0.0, 0.15]  # between the fingertips, from tool0
    #   capsules: [[0, 0, -0.15, 0, 0, -0.04, 0.04]]  # in the tool frame: both ends and the radius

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
