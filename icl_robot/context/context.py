"""Everything that a policy is prompted with."""

from collections.abc import Sequence
from dataclasses import dataclass

from icl_robot.context.checks import finite_array
from icl_robot.context.demo import Demo
from icl_robot.context.lesson import Lesson
from icl_robot.errors import UserError

MAX_DEMOS = 1000


@dataclass(frozen=True, eq=False)
class Context:
    """Demos of one task, raw or studied, each with a trust of 0 (unused) to 1 (the default)."""

    demos: Sequence[Demo | Lesson]
    trust: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.demos, Sequence) or not all(
            isinstance(demo, Demo | Lesson) for demo in self.demos
        ):
            raise UserError("a context takes a list of demos, as in [Demo(observations)]")
        if not 1 <= len(self.demos) <= MAX_DEMOS:
            raise UserError(f"a context needs 1 to {MAX_DEMOS} demos, not {len(self.demos)}")
        if self.trust is not None:
            trust = finite_array("trust", self.trust, (len(self.demos),))
            if trust.min() < 0.0 or not 0.0 < trust.max() <= 1.0:
                raise UserError("trust must lie between 0 and 1, and above 0 for at least one demo")

    def trusted(self) -> list[tuple[Demo | Lesson, float]]:
        trust = [1.0] * len(self.demos) if self.trust is None else self.trust
        return [(demo, weight) for demo, weight in zip(self.demos, trust, strict=True) if weight]
