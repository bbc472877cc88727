"""How far a graph reaches. A simulated one stays on this machine, out of any robot's domain."""

import contextlib
import os
import socket
from collections.abc import Iterator
from pathlib import Path

from icl_robot.errors import UserError

SIM_DOMAIN = 77  # where `icl-robot up sim` and the launch file run, and `--sim` looks
PRIVATE_DOMAINS = range(78, 102)  # for demos and evaluations; higher ones clash with Linux's ports
DDS_PROFILE = Path(__file__).parents[1] / "config" / "fastdds_local.xml"
NETWORK_PROFILE = DDS_PROFILE.with_name("fastdds_network.xml")
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


def isolated_environment(domain: int) -> dict[str, str]:
    """The variables that confine a process to ``domain`` on localhost."""
    if not 1 <= domain <= 101:
        raise UserError(f"the simulator's domain must be 1 to 101, not {domain}")
    environment = {
        "ROS_DOMAIN_ID": str(domain),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "CYCLONEDDS_URI": "",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(DDS_PROFILE),
    }
    if os.environ.get("ROS_DISTRO") == "humble":  # which knows no discovery range
        environment["ROS_LOCALHOST_ONLY"] = "1"
    return environment


def open_environment() -> dict[str, str]:
    """For a real graph, which has the shell's domain and reach, and the user's profile if any."""
    if any(map(os.environ.get, PROFILE_VARIABLES)):
        return {}
    # A profile's UDP transport would reach the network whatever these two say.
    if os.environ.get("ROS_DISTRO") == "humble":
        is_local = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    else:
        reach = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE")
        is_local = reach in ("LOCALHOST", "OFF") or os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    return {PROFILE_VARIABLES[0]: str(DDS_PROFILE if is_local else NETWORK_PROFILE)}


def claim(name: str) -> socket.socket | None:
    """A machine-wide lock, or None if it is taken. It lasts until it is closed or its process ends.

    An abstract socket's name reaches as far as localhost does, and leaves no file behind.
    """
    lock = socket.socket(socket.AF_UNIX)
    try:
        lock.bind(f"\0icl_robot/{name}")
    except OSError:
        lock.close()
        return None
    return lock


@contextlib.contextmanager
def private_domain() -> Iterator[int]:
    """A domain that neither this shell nor another private graph on this machine uses."""
    for domain in PRIVATE_DOMAINS:
        if str(domain) != os.environ.get("ROS_DOMAIN_ID") and (lock := claim(f"domain/{domain}")):
            with lock:
                yield domain
            return
    raise UserError(f"all {len(PRIVATE_DOMAINS)} ROS domains for private simulations are in use")
