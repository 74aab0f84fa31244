"""Feature selection: sequential search and the Fisher score."""

from vibrolab.selection._criteria import fisher_score
from vibrolab.selection._search import Step
from vibrolab.selection._selector import SequentialSelector, score_subsets

__all__ = ["SequentialSelector", "Step", "fisher_score", "score_subsets"]
