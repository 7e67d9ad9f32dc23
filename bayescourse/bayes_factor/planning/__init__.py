"""Design analysis: how often will a planned t test's Bayes factor mislead, or fail to decide?"""
