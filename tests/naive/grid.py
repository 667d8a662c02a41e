"""A grid world's rules, applied one step at a time. A state is (cell, slipping, cells that have paid)."""

MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]


def tile(grid, cell):
    row, column = cell
    inside = 0 <= row < len(grid.layout) and 0 <= column < len(grid.layout[0])
    return grid.layout[row][column] if inside else "#"


def shown(grid, cell):
    return grid.observations.get(cell, f"r{cell[0]}c{cell[1]}")


def start(grid):
    row = next(index for index, text in enumerate(grid.layout) if "E" in text)
    return (row, grid.layout[row].index("E")), True, frozenset()


def move(grid, state, direction):
    """(next state, observation, reward, ending)"""
    cell, slipping, paid = state
    rows, columns = MOVES[direction]
    target = (cell[0] + rows, cell[1] + columns)
    while tile(grid, target) == "D":
        target = (target[0] + rows, target[1] + columns)
    entered = tile(grid, target)
    if entered == "#":
        return state, shown(grid, cell) + "_wall", -grid.step_penalty, 0
    if entered in "GT":
        reward = grid.goal_reward if entered == "G" else -grid.goal_reward
    else:
        reward = 0 if target in paid else grid.rewards.get(target, 0)
        if reward and not grid.repeat_rewards:
            paid = paid | {target}
    after = (target, slipping != (entered == "@"), paid)
    return after, shown(grid, target), reward or -grid.step_penalty, {"T": 1, "G": 2}.get(entered, 0)


def step(grid, state, action):
    """The probability of each result of `move`."""
    cell, slipping, _ = state
    chances = grid.slips[cell][action] if slipping and cell in grid.slips else [d == action for d in range(4)]
    results = {}
    for direction, chance in enumerate(chances):
        if chance:
            result = move(grid, state, direction)
            results[result] = results.get(result, 0) + chance
    return results
