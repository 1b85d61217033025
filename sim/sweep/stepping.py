"""A floor swept one choice at a time, for a learner outside Trundle."""

from trundle.controller.missions.sweep.plan import begin_choice
from trundle.controller.missions.sweep.sweeper import Sweeper


def answer(sweeper: Sweeper, choice: int) -> None:
    """Replace the choice that the sweeper is asking about. `run_floor` then goes on to the next."""
    sweeper.plan.choice, sweeper.plan.asking = choice, False
    begin_choice(sweeper.plan, sweeper.behaviours, sweeper.locator, sweeper.coverage.swept_m2)
