"""In place of AALpy's learners: `from fastqa.aalpy import run_Alergia`."""

from fastqa.interop.aalpy import from_aalpy, run_Alergia, run_JAlergia, to_aalpy

__all__ = ["from_aalpy", "run_Alergia", "run_JAlergia", "to_aalpy"]
