"""Seeded damage to a valid environment file."""

import random
import re

from fastqa import InputError, load_env

WORDS = ["*", ":", "-1", "0", "0.5", "1e999", "nan", "9" * 30, "uniform", "identity", "reset", "start"]
WORDS += ["include", "[", "]", "{}", "[]", "=", '"', "true", "1979-05-27", "\n", "\0", "é", "²", *"E#@DT"]


def mutate(text, rng):
    parts = re.findall(rng.choice([r"\w+|\W", r"\S+|\s", r".*\n"]), text)
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(parts))
        parts[at] = rng.choice(["", rng.choice(WORDS), rng.choice(parts), parts[at] * 2])
    return "".join(parts[: rng.randrange(len(parts))] if rng.random() < 0.1 else parts)


def check_mutations(text, path, count=250):
    """Each mutation loads, or is refused in one line that names the file; and both happen."""
    rng, refused = random.Random(0), 0
    for _ in range(count):
        path.write_text(mutate(text, rng), encoding="utf-8")
        try:
            load_env(path)
        except InputError as error:
            assert str(error).count(str(path)) == 1
            assert "\n" not in str(error)
            refused += 1
    assert 0 < refused < count
