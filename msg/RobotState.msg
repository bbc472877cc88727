# The arm and its gripper. The stamp is the joint state's; poses are in header.frame_id.
std_msgs/Header header
string[] joint_names  # in chain order
float64[] positions
float64[] velocities
geometry_msgs/Pose base_from_tcp
float64 gripper_width  # metres between the fingers
float64[] capsules  # volumes that cover the robot, 7 numbers each: both ends and the radius
float64[] force  # newtons on the tool, in the frame of the driver's wrench; empty if it has none
