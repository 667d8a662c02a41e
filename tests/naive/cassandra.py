"""A valid `.pomdp` file, read a word at a time into dense arrays."""

import numpy as np

KEYWORDS = {"discount", "values", "states", "actions", "observations", "start", "T", "O", "R"}


def read(text):
    """start[s], T[a, s, s'], O[a, s', o] and R[a, s, s', o]"""
    statements = []
    for line in text.splitlines():
        for word in line.split("#")[0].replace(":", " : ").split():
            if word in KEYWORDS:
                statements.append([])
            statements[-1].append(word)
    header = {words[0]: words[1:] for words in statements}
    states, actions, observations = (
        [str(index) for index in range(int(words[0]))] if words[0].isdigit() else words
        for words in (header[key][1:] for key in ("states", "actions", "observations"))
    )

    def find(names, word):
        return slice(None) if word == "*" else names.index(word) if word in names else int(word)

    start, (kind, *words) = np.zeros(len(states)), header.get("start", [":", "uniform"])
    if words == ["uniform"] or len(states) == 1:
        start[:] = 1
    elif kind == ":" and len(words) > 1:
        start[:] = [float(word) for word in words]
    else:
        for word in words[kind != ":" :]:
            start[find(states, word)] = 1
        start = 1 - start if kind == "exclude" else start
    start /= start.sum()

    axes = {"T": [actions, states, states], "O": [actions, states, observations]}
    axes["R"] = [actions, states, states, observations]
    tables = {key: np.zeros([len(names) for names in axes[key]]) for key in axes}
    for key, *words in (words for words in statements if words[0] in axes):
        depth = words.count(":")
        place = tuple(find(axes[key][axis], words[2 * axis + 1]) for axis in range(depth))
        data, shape = words[2 * depth :], tables[key].shape
        if data == ["uniform"]:
            tables[key][place] = 1 / shape[-1]
        elif data == ["identity"]:
            tables[key][place] = np.eye(shape[-1])
        elif data == ["reset"]:
            tables[key][place] = start
        else:
            tables[key][place] = np.array(data, float).reshape(shape[depth:])
    sign = -1 if header.get("values") == [":", "cost"] else 1
    return start, tables["T"], tables["O"], sign * tables["R"]
