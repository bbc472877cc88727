"""The demo, through the graph and on video: a probe, one demonstration, and new layouts."""

import contextlib
from dataclasses import replace
from functools import partial
from pathlib import Path

from icl_robot.errors import UserError
from icl_robot.evaluation.graph import attempt
from icl_robot.evaluation.video import Video
from icl_robot.geometry.poses import invert, look_at
from icl_robot.nodes.graph import SimOptions
from icl_robot.nodes.simulation import RETAKES, private_simulation, teach
from icl_robot.sim.cameras import FRONT_CAMERA

MOVED_CAMERA = look_at((0.95, -0.14, 0.62), (0.47, 0.0, 0.05))

say = partial(print, flush=True)


def run_demo(options: SimOptions, runs: int, video_path: Path) -> list[bool]:
    """Prints what happens, and returns the simulator's verdict on each run."""
    skill, successes = options.task, []
    told: set[str] = set()
    with contextlib.closing(Video(video_path)) as video:
        say(f"Starting the graph with a simulated {options.robot}")
        with private_simulation(replace(options, uncalibrated=True)) as (client, _):
            client.watch_camera("front", video.add)
            say("Nobody has said where the camera is, so the arm probes")
            video.caption = "Calibrating from random motion"
            if (probed := client.probe()).status != "done":
                raise UserError(probed.reason)
            video.hold("Calibrated")
            say(probed.reason)
            say(f"The teacher shows the {skill} task once")
            video.caption = "One demonstration"
            episode, _ = teach(client, skill, seed=0)
            video.hold("Recorded")
            say(f"Recorded {episode.duration:.1f} s")
            client.memory.context(skill)  # studies it now, off camera
            for number in range(1, runs + 1):
                client.rearrange(RETAKES + number)  # never a layout that the teacher has used
                title = f"New layout {number} of {runs}"
                if number == runs:
                    shift = invert(FRONT_CAMERA.mount_from_camera) @ MOVED_CAMERA
                    client.move_camera("front", shift)
                    title += ", camera moved 25 cm"
                video.caption = title
                record = attempt(client, skill, partial(_tell_of_camera, told))
                verdict = "success" if record["success"] else "FAILURE"
                video.hold(f"{title}: {verdict}")
                say(f"{title}: {verdict} ({record['status']}: {record['reason']})")
                successes.append(record["success"])
        if not video.written:
            raise UserError(f"OpenCV could not write the video {video_path}")
    say(f"{sum(successes)} of {runs} succeeded. The video is {video_path}")
    return successes


def _tell_of_camera(told: set[str], _: float, activity: str) -> None:
    if activity.startswith(("camera", "probing")) and activity not in told:
        told.add(activity)
        say(f"  {activity}")
