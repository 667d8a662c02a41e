"""Grid worlds: their description, and the POMDP that it compiles to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastqa.core.arrays import Floats, Int64s
from fastqa.core.errors import InputError, check_number
from fastqa.core.pomdp import Pomdp

WALL, FLOOR, START, GOAL, TRAP, DOOR, BUTTON = TILES = "# EGTD@"
DIRECTIONS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
RULES = ("cap", "discount", "goal_reward", "step_penalty", "repeat_rewards")  # the fields that are options
MAX_STATES = 2**20

_BUMP = len(DIRECTIONS)  # a step's outcomes are the four moves, then this one
_SLIPS_OFF = 1  # the lowest of a state's flags; each higher one is a reward that has been collected

Cell = tuple[int, int]  # row and column, from 0 at the top left


@dataclass(frozen=True, eq=False)
class Grid:
    """A rectangle of `TILES` with one start. Its edge counts as a wall."""

    layout: tuple[str, ...]
    observations: Mapping[Cell, str] = field(default_factory=dict)  # other cells show their coordinates
    slips: Mapping[Cell, Floats] = field(default_factory=dict)  # [action, direction taken]
    rewards: Mapping[Cell, float] = field(default_factory=dict)  # paid on entry
    cap: int | None = 100
    discount: float = 1.0
    goal_reward: float = 10.0
    step_penalty: float = 0.1
    repeat_rewards: bool = False

    def __post_init__(self) -> None:
        check_number("goal_reward", self.goal_reward)
        check_number("step_penalty", self.step_penalty, 0)
        if not isinstance(self.repeat_rewards, bool):
            raise InputError(f"repeat_rewards must be true or false, not {self.repeat_rewards!r}")


class GridWorld(Pomdp):
    """The reachable states of `grid`. State `s` stands in the cell `cells[s]`."""

    def __init__(self, grid: Grid, name: str = "grid") -> None:
        places = _places(grid)
        n_places = len(places.tile)
        codes = _reachable_codes(places)
        flags, place = np.divmod(codes, n_places)
        self.grid = grid
        self.cells: Int64s = places.cell[place]

        slipping = np.where(flags & _SLIPS_OFF, 0, places.slip[place])
        chance = _outcome_chances(places, place, slipping)
        state, action, outcome = np.nonzero(chance)
        moved, source, held = outcome != _BUMP, place[state], flags[state]
        target = np.where(moved, places.neighbour[source, outcome % _BUMP], source)
        next_flags = np.where(moved, (held ^ places.toggles[target]) | places.collects[target], held)
        is_paid = moved & (places.reward[target] != 0) & (held & places.collects[target] == 0)
        reward = np.where(is_paid, places.reward[target], 0.0 - grid.step_penalty)

        names = [f"r{row}c{column}" for row, column in _as_cells(places.cell)]
        shown = list(map(grid.observations.get, _as_cells(places.cell)))
        views = [
            (label or name) + suffix
            for suffix in ("", "_wall")
            for label, name in zip(shown, names, strict=True)
        ]
        is_over = places.is_final[source]
        view = np.append(target + n_places * (~moved & ~is_over), places.start)
        observations, observation = _used_labels(views, view)
        super().__init__(
            states=[
                names[at] + _flags_text(bits) for at, bits in zip(place.tolist(), flags.tolist(), strict=True)
            ],
            actions=DIRECTIONS,
            observations=observations,
            state=state,
            action=action,
            probability=chance[state, action, outcome],
            next_state=np.searchsorted(codes, next_flags * n_places + target),
            observation=observation[:-1],
            reward=np.where(is_over, 0, reward),
            terminated=places.is_final[target],
            goal=moved & (places.tile[target] == GOAL),
            start_state=np.searchsorted(codes, [places.start]),
            start_probability=[1],
            start_observation=observation[-1:],
            cap=grid.cap,
            discount=grid.discount,
            name=name,
        )


class _Places(NamedTuple):
    """The cells in which one can stand. A state's code is `flags * len(tile) + place`."""

    start: int
    cell: Int64s
    tile: NDArray[np.str_]
    is_final: NDArray[np.bool_]
    neighbour: Int64s  # [place, direction]; the place itself where the way is blocked
    slip: Int64s  # an index into `slip_rules`, whose first rule never slips
    slip_rules: Floats
    reward: Floats
    toggles: Int64s  # the flag that entering flips
    collects: Int64s  # the flag that entering raises


def _places(grid: Grid) -> _Places:
    tiles = np.pad(np.array([list(row) for row in grid.layout]), 1, constant_values=WALL)
    is_place = (tiles != WALL) & (tiles != DOOR)
    tile, cell = tiles[is_place], np.argwhere(is_place) - 1
    cells = list(_as_cells(cell))
    is_final = (tile == GOAL) | (tile == TRAP)
    reward = np.array([grid.rewards.get(at, 0.0) for at in cells], float)
    reward[tile == GOAL], reward[tile == TRAP] = grid.goal_reward, -grid.goal_reward
    once = np.flatnonzero((reward != 0) & ~is_final & (not grid.repeat_rewards))
    if len(cells) << (len(once) + int((tile == BUTTON).any())) > MAX_STATES:
        raise InputError(
            f"{len(cells):,} cells, doubled by buttons and by each of {len(once):,} once-only rewards, "
            f"pass the limit of {MAX_STATES:,} states"
        )
    collects = np.zeros(len(cells), np.int64)
    collects[once] = 2 << np.arange(len(once))

    neighbour = _neighbours(tiles, is_place)
    neighbour[is_final] = np.flatnonzero(is_final)[:, None]
    rules = {id(rule): rule for rule in grid.slips.values()}
    number = {key: index for index, key in enumerate(rules, 1)}
    return _Places(
        start=int(np.argmax(tile == START)),
        cell=cell,
        tile=tile,
        is_final=is_final,
        neighbour=neighbour,
        slip=np.array([number.get(id(grid.slips.get(at)), 0) for at in cells]),
        slip_rules=np.array([np.eye(len(DIRECTIONS)), *rules.values()]),
        reward=reward,
        toggles=(tile == BUTTON) * _SLIPS_OFF,
        collects=collects,
    )


def _as_cells(coordinates: Int64s) -> Iterator[Cell]:
    return zip(*coordinates.T.tolist(), strict=True)


def _neighbours(tiles: NDArray[np.str_], is_place: NDArray[np.bool_]) -> Int64s:
    """Where each move leads, through any doors. A door with a wall behind it blocks the way."""
    position, place_at = np.flatnonzero(is_place), np.cumsum(is_place) - 1
    strides = np.array(list(DIRECTIONS.values())) @ (tiles.shape[1], 1)
    reached = position[:, None] + strides
    place, direction = np.nonzero(tiles.flat[reached] == DOOR)
    while len(place):
        reached[place, direction] += strides[direction]
        in_door = tiles.flat[reached[place, direction]] == DOOR
        place, direction = place[in_door], direction[in_door]
    return place_at[np.where(is_place.flat[reached], reached, position[:, None])]


def _reachable_codes(places: _Places) -> Int64s:
    n_places = len(places.tile)
    neighbours, slips = places.neighbour.T.tolist(), places.slip.tolist()
    toggles, collects = places.toggles.tolist(), places.collects.tolist()
    directions = [np.flatnonzero(rule.any(axis=0)).tolist() for rule in places.slip_rules]
    found, waiting = {places.start}, [places.start]
    while waiting:
        flags, place = divmod(waiting.pop(), n_places)
        for direction in directions[0 if flags & _SLIPS_OFF else slips[place]]:
            target = neighbours[direction][place]
            code = ((flags ^ toggles[target]) | collects[target]) * n_places + target
            if target != place and code not in found:
                found.add(code)
                waiting.append(code)
    return np.sort(np.fromiter(found, np.int64))


def _outcome_chances(places: _Places, place: Int64s, slip: Int64s) -> Floats:
    """[state, action, outcome], with all the blocked moves gathered in the bump."""
    moves = places.slip_rules[slip]
    is_blocked = (places.neighbour[place] == place[:, None])[:, None, :]
    return np.concatenate((moves * ~is_blocked, (moves * is_blocked).sum(axis=2, keepdims=True)), axis=2)


def _used_labels(labels: list[str], chosen: Int64s) -> tuple[list[str], Int64s]:
    """The distinct labels among those chosen, in order, and the choices as indices into them."""
    used = sorted({labels[index] for index in np.flatnonzero(np.bincount(chosen)).tolist()})
    index_of = {label: index for index, label in enumerate(used)}
    return used, np.array([index_of.get(label, 0) for label in labels])[chosen]


def _flags_text(flags: int) -> str:
    return ("_steady" if flags & _SLIPS_OFF else "") + (f"_collected{flags >> 1}" if flags >> 1 else "")
