"""The t tests. Start reading at ``means``."""
