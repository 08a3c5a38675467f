"""Study files: several studies, presets and many sites, run into one report."""
