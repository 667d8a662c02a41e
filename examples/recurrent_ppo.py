"""sb3-contrib's RecurrentPPO as a fastqa agent. In a clone:

    pip install ".[ppo]"
    fastqa bench examples.recurrent_ppo:RecurrentPPO:name=recurrent-ppo --suite paper --seeds 3

The defaults are the best of the sixteen settings in `tune_recurrent_ppo.py`. The budgets of the suites are
small for PPO, which favours a high learning rate and much exploration.
"""

from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
import sb3_contrib
import torch
from gymnasium import spaces
from sb3_contrib.ppo_recurrent import MlpLstmPolicy
from scipy.special import expit
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

MAX_DISCOUNT = 0.99


@dataclass(kw_only=True)
class RecurrentPPO:
    """PPO with an LSTM that sees the observation and the last action. Rewards are normalised.

    Parameters:
        learning_rate: Adam's step size.
        rollout: The steps between updates.
        batch_size: The steps in a minibatch.
        epochs: The passes over each rollout.
        entropy: The weight of the entropy bonus.
        gae_lambda: The decay of the advantage estimate.
        width: The units of each LSTM, and of the one hidden layer after it.
        greedy: Deploy the likeliest action, instead of sampling.
    """

    learning_rate: float = 0.01
    rollout: int = 250
    batch_size: int = 125
    epochs: int = 8
    entropy: float = 0.2
    gae_lambda: float = 0.9
    width: int = 64
    greedy: bool = True

    def train(self, env: Any, seed: int) -> None:
        torch.set_num_threads(1)  # a sweep runs one process a core
        torch.distributions.Distribution.set_default_validate_args(False)
        self._env, self._seed = WithLastAction(env), seed
        discount = min(env.discount, MAX_DISCOUNT)
        self._ppo = sb3_contrib.RecurrentPPO(
            WholeSequencePolicy,
            VecNormalize(DummyVecEnv([lambda: self._env]), norm_obs=False, gamma=discount),
            learning_rate=self.learning_rate,
            n_steps=self.rollout,
            batch_size=self.batch_size,
            n_epochs=self.epochs,
            gamma=discount,
            gae_lambda=self.gae_lambda,
            ent_coef=self.entropy,
            policy_kwargs={"lstm_hidden_size": self.width, "net_arch": [self.width]},
            seed=seed % 2**32,
            device="cpu",
        )
        self._ppo.learn(env.steps_left)

    def policy(self) -> "Actor":
        rng = None if self.greedy else np.random.default_rng(self._seed)
        return Actor(self._ppo.policy, self._env.env.observation_space, rng)


def encode(space: spaces.Space, observation: Any, n_actions: int, last_action: int | None) -> Any:
    """The observation and the last action, both one-hot."""
    action = np.arange(n_actions) == last_action
    return np.concatenate((spaces.flatten(space, observation), action), dtype=np.float32)


class WithLastAction(gymnasium.Wrapper):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._n_actions = int(env.action_space.n)
        size = spaces.flatdim(env.observation_space) + self._n_actions
        self.observation_space = spaces.Box(-np.inf, np.inf, (size,))

    def reset(self, **options: Any) -> Any:
        observation, info = self.env.reset(**options)
        return encode(self.env.observation_space, observation, self._n_actions, None), info

    def step(self, action: Any) -> Any:
        observation, *rest = self.env.step(int(action))
        return encode(self.env.observation_space, observation, self._n_actions, int(action)), *rest


class WholeSequencePolicy(MlpLstmPolicy):
    """The same network, with fewer calls: the rollout buffer already cuts sequences where episodes start."""

    @staticmethod
    def _process_sequence(features: Any, lstm_states: Any, episode_starts: Any, lstm: Any) -> Any:
        n_sequences = lstm_states[0].shape[1]
        kept = 1 - episode_starts.reshape(n_sequences, -1)[:, :1]
        hidden, cell = kept * lstm_states[0], kept * lstm_states[1]
        if len(features) == n_sequences:
            hidden, cell = torch.lstm_cell(features, (hidden[0], cell[0]), *lstm.all_weights[0])
            return hidden, (hidden[None], cell[None])
        output, states = lstm(
            features.reshape(n_sequences, -1, lstm.input_size).swapaxes(0, 1), (hidden, cell)
        )
        return output.swapaxes(0, 1).flatten(0, 1), states


class Actor:
    """A copy of the actor network in NumPy, whose single steps are far quicker to score than PyTorch's."""

    def __init__(self, network: Any, space: spaces.Space, rng: np.random.Generator | None) -> None:
        def weights(layer: Any) -> list[Any]:
            return [parameter.detach().numpy().copy() for parameter in layer.parameters()]

        self._lstm, self._head = weights(network.lstm_actor), weights(network.action_net)
        self._layer = weights(network.mlp_extractor.policy_net)
        self._space, self._n_actions, self.rng = space, int(network.action_space.n), rng

    def reset(self, observation: Any) -> int:
        self._hidden = self._cell = np.zeros(self._lstm[1].shape[1], np.float32)
        self._action: int | None = None
        return self.step(observation)

    def step(self, observation: Any) -> int:
        features = encode(self._space, observation, self._n_actions, self._action)
        of_features, of_hidden, feature_bias, hidden_bias = self._lstm
        gates = (of_features @ features + of_hidden @ self._hidden + feature_bias + hidden_bias).reshape(
            4, -1
        )
        write, keep, _, read = expit(gates)
        self._cell = keep * self._cell + write * np.tanh(gates[2])
        self._hidden = read * np.tanh(self._cell)
        logits = self._head[0] @ np.tanh(self._layer[0] @ self._hidden + self._layer[1]) + self._head[1]
        if self.rng is not None:
            logits = logits + self.rng.gumbel(size=self._n_actions)
        self._action = int(logits.argmax())
        return self._action
