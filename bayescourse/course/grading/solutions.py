"""Recognise the model answers in a notebook whose stamp does not say that it is a solution."""

from bayescourse.course.masters.master import Cell, Master, Problem

FEWEST_WORDS = 8
LINES_OF_A_SHORT_ANSWER = 2  # a function's heading and its return


def has_model_prose(master: Master, cells: set[Cell]) -> bool:
    """Whether a cell repeats the master's words, at a length that rules out chance."""
    return any(cell.kind == "markdown" and len(cell.source.split()) >= FEWEST_WORDS for cell in _model(master) & cells)


def is_unmarked_solution(master: Master, cells: set[Cell], content: bytes) -> bool:
    """Whether this is a solution from 0.1.0, which gave it the very stamp of the student's own notebook.

    It holds every cell of the model. So may her own work if all the answers are short. Then only a file that is laid
    out as the command left it counts, since Jupyter ends a file with a new line and other editors indent it otherwise.
    """
    is_as_written = content.startswith(b'{\n "cells": [\n') and content.endswith(b'\n "nbformat_minor": 5\n}')
    return _model(master) <= cells and (is_as_written or any(map(_is_distinctive, master.problems)))


def _model(master: Master) -> set[Cell]:
    return {cell for problem in master.problems for cell in problem.parts["Solution"]}


def _is_distinctive(problem: Problem) -> bool:
    """Whether the model's code has a comment or some working, beyond what she was given."""
    own = _lines(problem, "Solution") - _lines(problem, "Starter")
    answers = sum(cell.source.count("expect") for cell in problem.parts.get("Check", []))
    return any("# " in line for line in own) or len(own) > LINES_OF_A_SHORT_ANSWER * max(answers, 1)


def _lines(problem: Problem, part: str) -> set[str]:
    code = [cell.source for cell in problem.parts.get(part, []) if cell.kind == "code"]
    return {line.strip() for source in code for line in source.splitlines()} - {""}
