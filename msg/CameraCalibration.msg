string camera
bool on_wrist
geometry_msgs/Pose mount_from_camera  # the optical frame, in the base frame or the tool frame
float64 time_offset  # seconds to add to a frame's stamp
float64 depth_scale
float64 held_out_error  # metres; NaN where it was not measured
