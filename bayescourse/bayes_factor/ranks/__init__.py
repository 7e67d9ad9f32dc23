"""The rank tests. Start reading at ``rank_tests``."""
