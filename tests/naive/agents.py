"""The agents on dicts and lists. An environment is {(state, action) or "start": [Outcome, ...]}."""

from collections import defaultdict
from typing import NamedTuple


class Outcome(NamedTuple):
    probability: float
    state: int
    observation: int
    reward: float
    ends: bool
    goal: bool


class Episode(NamedTuple):
    first: int
    steps: list  # (action, Outcome)


def draw(rng, outcomes):
    return outcomes[rng.choose([outcome.probability for outcome in outcomes])]


class Learner:
    """Q-learning over whatever `start` and `follow` remember."""

    def __init__(self, n_actions, start, follow, alpha=0.0, gamma=0.0, trace_decay=0.0):
        self.q = defaultdict(lambda: [0.0] * n_actions)
        self.n_actions, self.start, self.follow = n_actions, start, follow
        self.alpha, self.gamma, self.trace_decay = alpha, gamma, trace_decay

    def act(self, state, epsilon, random_ties, rng):
        if rng.uniform() < epsilon:
            return rng.below(self.n_actions)
        best = [action for action, value in enumerate(self.q[state]) if value == max(self.q[state])]
        return best[rng.below(len(best))] if random_ties and len(best) > 1 else best[0]

    def update(self, state, action, target):
        self.q[state][action] = (1 - self.alpha) * self.q[state][action] + self.alpha * target

    def learn_step(self, state, action, outcome, bonus=0.0):
        following = self.follow(state, action, outcome.observation)
        if not self.trace_decay:
            future = 0.0 if outcome.ends else max(self.q[following])
            reward = outcome.reward + (bonus if bonus and state[2] and not following[2] else 0.0)
            self.update(state, action, reward + self.gamma * future)
        return following

    def learn_episode(self, episode):
        if not self.trace_decay:
            return
        states = [self.start(episode.first)]
        for action, outcome in episode.steps:
            states.append(self.follow(states[-1], action, outcome.observation))
        future = 0.0 if episode.steps[-1][1].ends else max(self.q[states[-1]])
        for state, (action, outcome) in reversed(list(zip(states, episode.steps, strict=False))):
            target = outcome.reward + self.gamma * future
            self.update(state, action, target)
            future = (1 - self.trace_decay) * max(self.q[state]) + self.trace_decay * target

    def play(self, env, length, rng, epsilon=0.0, *, learn=True, random_ties=False, bonus=0.0):
        outcome = draw(rng, env["start"])
        episode, state = Episode(outcome.observation, []), self.start(outcome.observation)
        while len(episode.steps) < length and not outcome.ends:
            action = self.act(state, epsilon, random_ties, rng)
            outcome = draw(rng, env[outcome.state, action])
            episode.steps.append((action, outcome))
            if learn:
                state = self.learn_step(state, action, outcome, bonus)
            else:
                state = self.follow(state, action, outcome.observation)
        if learn:
            self.learn_episode(episode)
        return episode

    def replay(self, episodes):
        for episode in episodes:
            state = self.start(episode.first)
            for action, outcome in episode.steps:
                state = self.learn_step(state, action, outcome)
            self.learn_episode(episode)


def window_learner(n_actions, window, **rule):
    """Remembers the last `window` steps or, with 0, the last observation."""

    def follow(state, action, observation):
        return (*state, (action, observation))[-window:] if window else observation

    return Learner(n_actions, lambda observation: follow((), "reset", observation), follow, **rule)


def tracking_learner(n_actions, model, **rule):
    """Its state is (observation, model state, defined?). A model is {(state, action, observation): state}."""

    def follow(extended, action, observation):
        _, state, defined = extended
        if defined and (state, action, observation) in model:
            return observation, model[state, action, observation], True
        return observation, state, False

    return Learner(
        n_actions, lambda observation: follow((0, None, True), "reset", observation), follow, **rule
    )


def qa(env, n_actions, cap, settings, rng, learn_model):
    """The paper's algorithm. Returns the learner, and the steps taken."""
    rule = {"alpha": settings.alpha, "gamma": settings.gamma}
    learner = tracking_learner(n_actions, {}, **rule)
    initial, training, tests = [], [], []
    for _ in range(settings.initial_traces):
        shortest, longest = min(settings.shortest_trace, cap), min(settings.longest_trace, cap)
        length = shortest + rng.below(longest - shortest + 1) if shortest < longest else longest
        initial.append(learner.play(env, length, rng, 1.0, learn=False))
    if initial:
        learner = tracking_learner(n_actions, learn_model(initial), **rule)

    freeze = settings.freeze_after or float("inf")
    epsilon, curiosity, phase_start = settings.epsilon, settings.curiosity, 0
    phase_end = min(freeze, settings.training_episodes)
    for number in range(1, settings.training_episodes + 1):
        progress = min((number - 1 - phase_start) / (phase_end - phase_start), 1)
        if settings.linear_epsilon:
            epsilon = settings.epsilon + (settings.final_epsilon - settings.epsilon) * progress
        else:
            epsilon = settings.epsilon * (settings.final_epsilon / settings.epsilon) ** progress
        training.append(learner.play(env, cap, rng, epsilon, bonus=curiosity if number <= freeze else 0.0))
        if number % settings.update_interval == 0 and settings.test_episodes:
            reached = []
            for count in range(1, settings.test_episodes + 1):
                tests.append(learner.play(env, cap, rng, learn=False))
                reached.append(tests[-1].steps[-1][1].goal)
                if count in (1, 10, 100, settings.test_episodes) and not all(reached):
                    break
            else:
                break
        if number == freeze or (number < freeze and number % settings.update_interval == 0):
            curiosity *= settings.curiosity_decay
            learner = tracking_learner(n_actions, learn_model(initial + training), **rule)
            learner.replay(training)
        if number == freeze and settings.restart_epsilon:
            phase_start, phase_end = freeze, settings.training_episodes
    return learner, sum(len(episode.steps) for episode in initial + training + tests)


def plan(edges, starts, episodes, gamma, doubt):
    """{state: {action: value}} on the counted steps. `edges` is {(state, action, observation): state}."""
    seen = defaultdict(lambda: defaultdict(list))
    for first, steps, ended in episodes:
        state = starts[first]
        for number, (action, observation, reward) in enumerate(steps, 1):
            following = edges[state, action, observation]
            seen[state][action].append((reward, None if ended and number == len(steps) else following))
            state = following
    value = dict.fromkeys([*starts.values(), *edges.values()], 0.0)
    for _ in range(100):
        worst, future = min(value.values()), value | {None: 0.0}
        q = {
            state: {
                action: (sum(reward + gamma * future[to] for reward, to in results) + doubt * gamma * worst)
                / (len(results) + doubt)
                for action, results in actions.items()
            }
            for state, actions in seen.items()
        }
        value = {state: max(q[state].values()) if state in q else worst for state in value}
    return q
