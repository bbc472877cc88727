"""The simulated drivers with their quirks, proprio and the guard; the test is the arm's owner."""

import contextlib

import numpy as np

from icl_robot.evaluation.injections import REAL_LIMITS
from icl_robot.evaluation.movers import Stage, wait_for
from icl_robot.evaluation.referee import Referee
from icl_robot.nodes.client import connect
from icl_robot.nodes.domains import private_domain
from icl_robot.nodes.graph import Graph, SimOptions, sim_graph
from icl_robot.nodes.processes import Processes


class Cell(Stage):
    def reset(self):
        self.client.guard.stop()
        self.client.guard.set_keep_out([])
        self.client.rearrange(0)
        self.arm()
        self.client.audit()

    def arm(self):
        wait_for(lambda: self.client.guard.arm() or self.status.armed, "arming")

    @property
    def status(self):
        return self.client.guard.status()

    def wait(self, seconds):
        start = self.stamp
        wait_for(lambda: self.stamp > start + seconds, "time to pass")

    @contextlib.contextmanager
    def sweeping(self):
        with self.moving("sweep"):
            wait_for(lambda: self.tool_speed > 0.08, "the arm to move")
            yield

    def stopped(self):
        wait_for(lambda: not self.status.armed, "the guard to stop the arm")
        return self.status.reason

    def assert_stays_at_rest(self):
        self.wait(0.5)
        before = self.joints
        self.wait(0.4)
        np.testing.assert_allclose(self.joints, before, atol=2e-3)

    def violations(self):
        return Referee(self.robot, self.client.audit()).violations(self.client.guard.limits())


@contextlib.contextmanager
def open_cell(robot, sim=(), guard=()):
    with private_domain() as domain:
        graph = sim_graph(SimOptions(robot, quirks=True, domain=domain))
        nodes = {
            "sim": {**graph.nodes["sim"], "frame_rate": 0.2, **dict(sim)},
            "proprio": graph.nodes["proprio"],
            "guard": {**graph.nodes["guard"], **REAL_LIMITS, "start_armed": False, **dict(guard)},
        }
        with (
            Processes(Graph(nodes, graph.environment)) as processes,
            connect(graph.environment) as client,
        ):
            cell = Cell(robot, client, processes, np.random.default_rng(0))
            wait_for(lambda: cell.stamp and cell.status, "the graph")
            yield cell
