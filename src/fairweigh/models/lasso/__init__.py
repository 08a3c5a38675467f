"""Lasso and ridge logistic regression along a path of penalties, with cross-validation."""

from fairweigh.models.lasso.path import PenalizedPath, Tally, penalized_path
from fairweigh.models.lasso.selection import PenalizedChoice, cross_validate, cross_validate_counts

__all__ = ["PenalizedChoice", "PenalizedPath", "Tally", "cross_validate", "cross_validate_counts", "penalized_path"]
