"""Samplers, and estimates made from their draws. None of them knows a model."""
