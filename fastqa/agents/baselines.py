"""Q-learning on a fixed memory: `q` and `oracle` keep the last observation, `window` the last few steps."""

from fastqa.agents.exploration import Exploration
from fastqa.agents.interaction import Interaction
from fastqa.agents.q_table import QTable
from fastqa.agents.settings import BaselineSettings, WindowSettings
from fastqa.agents.updates import Rule
from fastqa.core.memory import make_memory
from fastqa.core.policy import Controller

EPISODIC_GAMMA = 0.95


class Baseline:
    model = None

    def __init__(self, interaction: Interaction, settings: BaselineSettings) -> None:
        self.interaction, self.settings = interaction, settings
        env = interaction.env
        window = 2 * settings.window if isinstance(settings, WindowSettings) else 1
        self.table = QTable(make_memory(len(env.actions), env.observation_bits, window=window))

    def train(self) -> None:
        settings = self.settings
        gamma = settings.discount(self.interaction.env.discount, EPISODIC_GAMMA)
        rule = Rule(settings.alpha, gamma, settings.trace_decay)
        exploration = Exploration(settings.epsilon, random_ties=True)
        self.interaction.play(self.table, rule, exploration=exploration, keep=False)

    def controller(self) -> Controller:
        return self.table.greedy()
