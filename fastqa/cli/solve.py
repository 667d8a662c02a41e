"""`fastqa solve`: bounds on an environment's optimal value."""

import json
import math

import click

from fastqa.cli.env_options import table_options
from fastqa.core.errors import InputError
from fastqa.core.files import check_writable
from fastqa.core.pomdp import Pomdp
from fastqa.formats.alpha_vectors import check_suffix
from fastqa.solver.bounds import Bounds, check_has_vectors
from fastqa.solver.solving import SECONDS, TOLERANCE, solve


@click.command()
@table_options
@click.option("--seconds", default=SECONDS, show_default=True, help="The time budget.")
@click.option("--tolerance", default=TOLERANCE, show_default=True, help="Stop at this relative gap.")
@click.option("--policy", "policy_path", metavar="FILE", help="Save the policy as .npz, for load_policy.")
@click.option(
    "--vectors", metavar="FILE", help="Save alpha vectors: .alpha (pomdp-solve) or .policy (SARSOP)."
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def command(
    env: Pomdp, seconds: float, tolerance: float, policy_path: str | None, vectors: str | None, as_json: bool
) -> None:
    """Bound the optimal value of ENV, a built-in name or a file."""
    if policy_path is not None:
        if not policy_path.lower().endswith(".npz"):
            raise InputError(f"{policy_path}: a policy is saved as .npz; for other tools, see --vectors")
        check_writable(policy_path)
    if vectors is not None:
        check_suffix(vectors)
        check_has_vectors(env)
        check_writable(vectors)
    bounds = solve(env, seconds, tolerance)
    click.echo(_as_json(env, bounds) if as_json else _as_text(env, bounds))
    if not bounds.converged and not as_json:
        click.echo("The search reached its limit of time or memory first; see --seconds.", err=True)
    if policy_path is not None:
        bounds.policy.save(policy_path)
    if vectors is not None:
        bounds.save_vectors(vectors)


def _as_json(env: Pomdp, bounds: Bounds) -> str:
    score = bounds.score
    result = {
        "env": env.name,
        "lower": bounds.lower,
        "upper": bounds.upper,
        "gap": bounds.gap,
        "converged": bounds.converged,
        "goal_probability": score.goal_probability,
        "length": None if score.length == math.inf else score.length,
        "exact": score.exact,
    }
    return json.dumps(result, indent=2)


def _as_text(env: Pomdp, bounds: Bounds) -> str:
    score, found = bounds.score, f"is {bounds.lower:.7g}"
    if bounds.lower != bounds.upper:
        found = f"lies between {bounds.lower:.7g} and {bounds.upper:.7g} (gap {100 * bounds.gap:.3g}%)"
    figures = zip(("value", "goal probability", "length"), score, strict=True)
    known = [f"{name} {figure:.{7 if score.exact else 4}g}" for name, figure in figures if figure is not None]
    sampled = "" if score.exact else f" (sampled; the value's standard error is {score.error:.2g})"
    return f"{env.name}: the optimal value {found}\nbest policy: {', '.join(known)}{sampled}"
