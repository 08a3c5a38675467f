"""Heteroscedastic Bayesian additive regression trees."""
