# The calibration in use. A camera that is known to have moved is left out.
CameraCalibration[] cameras
float64 lag  # seconds
float64 gain
float64 tool_length_change  # metres since the previous probe; NaN where it is unknown
