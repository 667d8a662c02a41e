"""What every agent offers to the code that runs it."""

from typing import Protocol

from fastqa.core.policy import Controller
from fastqa.models.model import Model


class Agent(Protocol):
    @property
    def model(self) -> Model | None:
        """The learned model that the controller tracks."""

    def train(self) -> None:
        """Interact until the budget is spent, or the agent is satisfied."""

    def controller(self) -> Controller:
        """What the agent would deploy if it were stopped now."""
