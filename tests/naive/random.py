class SplitMix:
    """SplitMix64 on Python's integers."""

    def __init__(self, state):
        self.state = int(state)

    def uniform(self):
        self.state = (self.state + 0x9E3779B97F4A7C15) % 2**64
        bits = self.state
        bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB % 2**64
        return ((bits ^ (bits >> 31)) >> 11) / 2**53

    def below(self, limit):
        return int(self.uniform() * limit)

    def choose(self, probabilities):
        draw, total = self.uniform(), 0.0
        for index, probability in enumerate(probabilities):
            total += probability
            if draw < total:
                return index
        return len(probabilities) - 1
