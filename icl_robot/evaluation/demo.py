"""The demo: one demonstration through the graph, then the same task in new layouts, on video."""

import contextlib
from functools import partial
from pathlib import Path

from icl_robot.errors import UserError
from icl_robot.evaluation.graph import attempt
from icl_robot.evaluation.video import Video
from icl_robot.nodes.graph import SimOptions
from icl_robot.nodes.simulation import RETAKES, private_simulation, teach

say = partial(print, flush=True)


def run_demo(options: SimOptions, runs: int, video_path: Path) -> list[bool]:
    """Prints what happens, and returns the simulator's verdict on each run."""
    skill, successes = options.task, []
    with contextlib.closing(Video(video_path)) as video:
        say(f"Starting the graph with a simulated {options.robot}")
        with private_simulation(options) as (client, _):
            client.watch_camera("front", video.add)
            say(f"The teacher shows the {skill} task once")
            video.caption = "One demonstration"
            episode, _ = teach(client, skill, seed=0)
            video.hold("Recorded")
            say(f"Recorded {episode.duration:.1f} s")
            client.memory.context(skill)  # studies it now, off camera
            for number in range(1, runs + 1):
                client.rearrange(RETAKES + number)  # never a layout that the teacher has used
                video.caption = title = f"New layout {number} of {runs}"
                record = attempt(client, skill)
                verdict = "success" if record["success"] else "FAILURE"
                video.hold(f"{title}: {verdict}")
                say(f"{title}: {verdict} ({record['status']}: {record['reason']})")
                successes.append(record["success"])
        if not video.written:
            raise UserError(f"OpenCV could not write the video {video_path}")
    say(f"{sum(successes)} of {runs} succeeded. The video is {video_path}")
    return successes
