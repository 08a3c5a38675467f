"""Blocks, masking, the chart theme and a writer per format."""
