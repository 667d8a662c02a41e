"""The labelled MDP as users hold it."""

from dataclasses import fields
from pathlib import Path

from fastqa.core.files import FilePath
from fastqa.core.labelled_mdp import LabelledMdp
from fastqa.formats.dot_reader import read_dot
from fastqa.formats.model_archive import read_model_archive, write_model_archive


class Model(LabelledMdp):
    """An MDP, Markov chain or stochastic Mealy machine in which a trace leads to one state."""

    def save(self, path: FilePath) -> None:
        write_model_archive(self, path)


def load_model(path: FilePath, type: str | None = None) -> Model:
    mdp = read_model_archive(path) if Path(path).suffix.lower() == ".npz" else read_dot(path, type)
    return Model(*(getattr(mdp, field.name) for field in fields(LabelledMdp)))
