"""From a context and an observation to a chunk of tool motion."""

from icl_robot.policy.base import Policy

__all__ = ["Policy"]
