# The guard refused a command, stopped the arm, or was armed again.
builtin_interfaces/Time stamp

uint8 LIMIT=0  # the command would have left the joint limits or the workspace, or was malformed
uint8 STALE_STATE=1  # the arm's state is missing or old
uint8 STALE_COMMAND=2  # the command came too late, or no new one came in time
uint8 DISARMED=3  # the command came while the guard waits to be armed
uint8 ARMED=4  # a person has armed it
uint8 cause
string reason
