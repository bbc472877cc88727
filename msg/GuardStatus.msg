# Published whenever any of it changes.
bool armed
string owner  # the node that has the arm, or empty
string reason  # why the guard is disarmed, or why it refused the last command
string revoked  # the token of the claim that it last ended against its owner's will
uint32 stops  # how often it has been told to stop
float64 speed_scaling  # the share of a trajectory's pace that the robot keeps, as a UR's slider sets it
