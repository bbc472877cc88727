# One colour image with the depth that is aligned to it. The stamp is the colour image's.
std_msgs/Header header
string camera
sensor_msgs/Image color
sensor_msgs/Image depth
float64[9] intrinsics  # row-major pinhole matrix

uint8 UNCALIBRATED=0
uint8 BASE=1
uint8 TOOL=2
uint8 mount  # the frame that the camera is fixed in
geometry_msgs/Pose mount_from_camera
