"""Analysis of variance. Start reading at ``comparisons``."""
