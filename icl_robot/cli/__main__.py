import sys

from icl_robot.cli.main import main

sys.exit(main())
