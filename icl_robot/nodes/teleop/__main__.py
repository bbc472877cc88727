import sys

from icl_robot.nodes.teleop.node import main

sys.exit(main())
