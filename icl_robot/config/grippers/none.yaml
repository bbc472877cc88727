# A bare flange, or a rigid tool. The parameters tool.xyz and tool.capsules describe it.
driver: none
endpoint: ""
joint_topic: ""
joint: ""
positions: [0.0]
widths: [0.0]
xyz: null
rpy: [0.0, 0.0, 0.0]
capsules: null
finger: []
