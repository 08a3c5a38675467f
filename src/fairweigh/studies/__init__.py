"""A folder per question: its options, analysis, figures and wording."""
