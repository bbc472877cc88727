"""Judges any stamped stream: whether it comes, how steadily, and on which clock."""

import numpy as np

from icl_robot.nodes.doctor.survey import FAULT, OK, Finding, Survey

MAX_DRIFT = 0.015  # seconds a second; less cannot be told from jitter in so short a visit
MAX_EARLY = 0.05


def judge_stream(
    survey: Survey, check: str, topic: str, absent_fix: str, max_age: float | None, clock_fix: str
) -> Finding:
    """The first fault, since later ones follow from it. Without ``max_age``, any clock will do."""
    stream, name = survey.streams[topic], survey.full(topic)

    def fault(detail: str, fix: str) -> Finding:
        return Finding(check, FAULT, f"{name} {detail}", fix)

    if not stream.publishers:
        tail = "/" + "/".join(topic.split("/")[-2:]).lstrip("/")
        alike = [other for other in survey.topics if other.endswith(tail) and other != name]
        return fault("has no publisher", absent_fix + "".join(f" There is {at}." for at in alike))
    if len(stream.stamps) < 2:
        return fault(
            f"has a publisher ({stream.publishers[0]}), but {len(stream.stamps)} messages came",
            "Read that node's log. If it is on another host, check the firewall, and that both "
            "use the same RMW_IMPLEMENTATION.",
        )
    stamps, arrivals = np.array(stream.stamps), np.array(stream.arrivals)
    if not stamps.all():
        return fault("has zero stamps", "Have its driver fill in header.stamp.")
    if stamps[-1] <= stamps[0]:
        return fault("has stamps that do not advance", "Restart its driver.")
    ages, third = arrivals - stamps, max(len(stamps) // 3, 1)
    span = arrivals[-third:].mean() - arrivals[:third].mean()
    drift = (ages[-third:].min() - ages[:third].min()) / max(span, 1.0)
    age = float(np.median(ages))
    if max_age is not None and not -MAX_EARLY <= age <= max_age:
        side = "behind" if age > 0.0 else "ahead of"
        return fault(f"is stamped {abs(age):.2f} s {side} this machine's clock", clock_fix)
    if max_age is not None and abs(drift) > MAX_DRIFT and not survey.sim_time:
        return fault(f"has stamps that drift by {1000 * abs(drift):.0f} ms a second", clock_fix)
    # A simulated clock comes in steps, so only its stamps say how steady a stream is.
    times = np.sort(stamps) if survey.sim_time else arrivals
    gap = max(np.diff(times).max(), survey.ended - arrivals[-1])
    rate = (len(stamps) - 1) / (stamps[-1] - stamps[0])
    if gap > survey.timeout:
        return fault(
            f"comes at {rate:.0f} Hz with gaps of {gap:.2f} s, and the guard stops the arm "
            f"after {survey.timeout:g} s",
            "Raise its rate, use a cable (USB 3 for a camera), and take load off both machines. "
            "Raising the guard's timeout also works, and lengthens every stop.",
        )
    return Finding(check, OK, f"{name} at {rate:.0f} Hz, longest gap {1000 * gap:.0f} ms")
