# A Robotiq 2F-140. The offset, the capsules and the widths between the ends are estimates.
based_on: robotiq_2f_85
joint: "{prefix}finger_joint"
positions: [0.695, 0.5, 0.35, 0.2, 0.0]
widths: [0.0, 0.0427, 0.0744, 0.1042, 0.14]
xyz: [0.0, 0.0, 0.225]
capsules:
  - [0, -0.075, -0.11, 0, 0.075, -0.11, 0.03]
  - [0, -0.04, -0.175, 0, 0.04, -0.175, 0.048]
finger:
  - [0.007, 0.008, -0.085, 0.007, 0.008, 0.012, 0.011]
  - [-0.007, 0.008, -0.085, -0.007, 0.008, 0.012, 0.011]
