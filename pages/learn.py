"""A lesson that starts with three cups and ends against real models."""

from statebench_core.ui.learn.path import lesson
from statebench_core.ui.shell.page import page

with page("Learn", "From three cups to a real language model."):
    lesson()
