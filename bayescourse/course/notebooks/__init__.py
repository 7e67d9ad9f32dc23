"""Run the lessons, and turn them into notebooks for students."""

from bayescourse.course.notebooks.export import Export, save_new, write_lessons

__all__ = ["Export", "save_new", "write_lessons"]
