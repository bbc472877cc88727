"""Runs a graph as plain processes, with no need for `ros2 launch`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from icl_robot.errors import UserError
from icl_robot.nodes.graph import Graph
from icl_robot.nodes.parameter_files import write_parameters
from icl_robot.nodes.spawners import NO_SPAWNER, spawner_commands

# Set for a node that must end when its standard input closes, so that none is ever orphaned.
SUPERVISED = "ICL_ROBOT_SUPERVISED"
GRACE = 8.0


class Processes:
    """A graph's processes, from entering this context to leaving it."""

    def __init__(self, graph: Graph, quiet: bool = False) -> None:
        """A quiet graph's output is shown only for a node that has died."""
        self.graph = graph
        self.running: dict[str, subprocess.Popen[bytes]] = {}
        self._spawners: list[subprocess.Popen[bytes]] = []
        self._quiet = quiet
        self._folder = tempfile.TemporaryDirectory(prefix="icl_robot_")

    def __enter__(self) -> "Processes":
        try:
            for name in self.graph.nodes:
                self.start(name)
            self._spawn_controllers()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(*self.running)
        _end(self._spawners)
        self._folder.cleanup()

    def start(self, name: str) -> None:
        file = write_parameters(Path(self._folder.name, f"{name}.yaml"), self.graph.nodes[name])
        command = [sys.executable, "-m", f"icl_robot.nodes.{name}", "--ros-args"]
        namespace = ["-r", f"__ns:={self.graph.namespace or '/'}"]
        self.running[name] = self._run(name, [*command, *namespace, "--params-file", str(file)])

    def stop(self, *nodes: str) -> None:
        _end([self.running.pop(name) for name in nodes])

    def check(self) -> None:
        """Raises if a node has died."""
        for name, process in self.running.items():
            if process.poll() is not None:
                tail = "\n".join(self.output(name).splitlines()[-20:])
                raise UserError(f"the {name} node ended with status {process.returncode}\n{tail}")

    def output(self, name: str) -> str:
        return self._log(name).read_text(errors="replace")

    def _log(self, name: str) -> Path:
        return Path(self._folder.name, f"{name}.log")

    def _spawn_controllers(self) -> None:
        """A spawner's failure ends nothing: it also fails on a controller that is active."""
        graph = self.graph
        commands = spawner_commands(graph.controllers, graph.namespace, Path(self._folder.name))
        if graph.controllers and not commands:
            print(f"warning: {NO_SPAWNER}", file=sys.stderr)
        for command in commands:
            self._spawners.append(self._run("spawner", command))

    def _run(self, name: str, command: list[str]) -> subprocess.Popen[bytes]:
        with self._log(name).open("ab") as log:
            return subprocess.Popen(
                command,
                cwd=self._folder.name,  # so that a checkout never shadows the installed package
                env={**os.environ, **self.graph.environment, SUPERVISED: "1"},
                stdin=subprocess.PIPE,
                stdout=log if self._quiet else None,
                stderr=log if self._quiet else None,
                start_new_session=True,  # Ctrl-C is for the supervisor, which cancels runs first
            )


def _end(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + GRACE
    for process in processes:
        try:
            process.communicate(timeout=max(deadline - time.monotonic(), 0.1))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
