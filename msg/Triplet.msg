# One move of a probe, with what was seen before and after it. Nothing in it is corrected.
uint32 index
RgbdFrame[] start_frames
RobotState start_state
Move action
RgbdFrame[] end_frames
RobotState end_state
