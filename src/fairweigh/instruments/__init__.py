"""The instrument file and scoring."""
