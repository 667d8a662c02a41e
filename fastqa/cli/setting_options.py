"""Every agent setting as a command-line option."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import Field, fields
from typing import Any

import click

from fastqa.agents.settings import AGENT_SETTINGS


def number_or_word(text: str) -> int | float | str | None:
    """What the user typed. The setting's own check decides whether that will do."""
    for parse in (int, float):
        with suppress(ValueError):
            return parse(text)
    return None if text.lower() == "none" else text.lower()


def setting_options(command: Callable[..., None]) -> Callable[..., None]:
    owners: dict[str, dict[str, Field[Any]]] = {}
    for agent, settings in AGENT_SETTINGS.items():
        for setting in fields(settings):
            owners.setdefault(setting.name, {})[agent] = setting
    for name, by_agent in reversed(owners.items()):
        flag, setting = name.replace("_", "-"), next(iter(by_agent.values()))
        defaults = {agent: str(each.default).lower() for agent, each in by_agent.items()}
        if len(by_agent) == len(AGENT_SETTINGS) and len(set(defaults.values())) == 1:
            defaults = {"all": str(setting.default).lower()}
        text = f"{setting.metadata['help']} [{', '.join(map(': '.join, defaults.items()))}]"
        if setting.type is bool:
            command = click.option(f"--{flag}/--no-{flag}", default=None, help=text)(command)
        else:
            command = click.option(f"--{flag}", metavar="X", help=text)(command)
    return command


def given_settings(options: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    return {name: number_or_word(value) if isinstance(value, str) else value for name, value in given.items()}
