"""The episode loop, replay and whole runs."""

from gymnasium import Env

from fastqa.agents.exploration import Exploration
from fastqa.agents.interaction import Interaction
from fastqa.agents.q_actor import QActor
from fastqa.agents.q_table import QTable
from fastqa.agents.updates import Rule, replay
from fastqa.core.memory import make_memory
from fastqa.core.policy import policy_bits
from fastqa.core.traces import Traces
from fastqa.envs.budget import Budget
from fastqa.envs.loading import load_table
from fastqa.experiments.run import Run
from fastqa.experiments.training import train
from fastqa.interop.gym_env import PomdpEnv
from fastqa.models.sampling import sample

from .harness import Benchmark
from .workloads import WORLDS

LOOP_WORLD, LOOP_STEPS = "confusing-office", 1_000_000
RUN_STEPS, GYMNASIUM_STEPS = 100_000, 20_000
RULES = {"one step": Rule(0.1, 0.9), "lambda": Rule(0.1, 0.9, 0.8)}
EPSILON = 0.3


class Steps(Benchmark):
    """A million steps of the environment alone."""

    def prepare(self) -> None:
        self.env = load_table(LOOP_WORLD)

    def time_random_steps(self) -> Traces:
        return sample(self.env, LOOP_STEPS // 50, 50)


class Updates(Benchmark):
    """A million Q-updates with a memory of two steps: online, and from the log."""

    params, param_names = list(RULES), ("rule",)

    def prepare(self, rule: str) -> None:
        self.env = load_table(LOOP_WORLD)
        self.memory = make_memory(len(self.env.actions), policy_bits(self.env), window=4)
        self.log = self._play(QTable(self.memory), rule, keep=True).log

    def time_episode_loop(self, rule: str) -> QTable:
        self._play(table := QTable(self.memory), rule, keep=False)
        return table

    def time_replay(self, rule: str) -> QTable:
        replay(table := QTable(self.memory), RULES[rule], self.log)
        return table

    def _play(self, table: QTable, rule: str, keep: bool) -> Interaction:
        interaction = Interaction(self.env, Budget(steps=LOOP_STEPS), 0)
        interaction.play(QActor(table, RULES[rule], Exploration(EPSILON)), keep=keep)
        return interaction


class Agents(Benchmark):
    """A whole run of 100,000 steps on confusing-office, with its learning curve."""

    params, param_names = ["qa-plus", "qa", "q", "window", "oracle", "belief"], ("agent",)

    def prepare(self, _: str) -> None:
        self.env = load_table(LOOP_WORLD)

    def time_train(self, agent: str) -> Run:
        return train(self.env, agent, steps=RUN_STEPS)


class QaPlus(Benchmark):
    """Ten such runs of qa-plus, on the other worlds and on noisy rewards. One seed's time tells little."""

    params, param_names = [*(world for world in WORLDS if world != LOOP_WORLD), "tiger"], ("env",)

    def prepare(self, env: str) -> None:
        self.env = load_table(env)

    def time_train(self, _: str) -> list[Run]:
        return [train(self.env, "qa-plus", steps=RUN_STEPS, seed=seed) for seed in range(10)]


class PaperSchedule(Benchmark):
    """qa on confusing-office with the authors' settings: 30,000 episodes, relearning and replay."""

    def setup_cache(self) -> None:
        """Compile in another process, or the peak would be the compiler's."""
        self.setup()

    def prepare(self) -> None:
        self.env = load_table(LOOP_WORLD)

    def time_train(self) -> Run:
        return train(self.env, "qa")

    def peakmem_train(self) -> None:
        self.time_train()


class Gymnasium(Benchmark):
    """20,000 steps of qa-plus through Gymnasium's interface, the environment's own time included."""

    def prepare(self) -> None:
        self.env: Env[int, int] = PomdpEnv(LOOP_WORLD)

    def time_train(self) -> Run:
        return train(self.env, "qa-plus", steps=GYMNASIUM_STEPS)
