"""Our agent: frequent relearning, a memory that recovers from undefined steps, and λ-returns."""

from fastqa.agents.exploration import Exploration
from fastqa.agents.interaction import Interaction
from fastqa.agents.q_table import QTable
from fastqa.agents.settings import QaPlusSettings
from fastqa.agents.tracking import recovering_memory
from fastqa.agents.updates import Rule, replay
from fastqa.automata.ioalergia import ioalergia
from fastqa.core.memory import make_memory
from fastqa.core.policy import Controller
from fastqa.models.model import Model


class QaPlus:
    def __init__(self, interaction: Interaction, settings: QaPlusSettings) -> None:
        self.interaction, self.settings = interaction, settings
        env = interaction.env
        self.model: Model | None = None
        self.table = QTable(make_memory(len(env.actions), env.observation_bits, window=2))

    def train(self) -> None:
        interaction, settings = self.interaction, self.settings
        rule = Rule(settings.alpha, settings.discount(interaction.env.discount, 0.95), settings.trace_decay)
        interaction.play(self.table, rule, episodes=10, exploration=Exploration(1.0))
        while not interaction.exhausted:
            self.model = ioalergia(interaction.traces(with_rewards=False), 0.05)
            self.table = QTable(recovering_memory(self.model, interaction.env.observation_bits, 2))
            replay(self.table, rule, interaction.log)
            exploration = Exploration(settings.epsilon, random_ties=True)
            interaction.play(
                self.table, rule, steps=int(0.4 * interaction.steps) + 1, exploration=exploration
            )

    def controller(self) -> Controller:
        return self.table.greedy()
