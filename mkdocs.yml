site_name: fairweigh
theme:
  name: readthedocs
  highlightjs: false # It would be loaded from a network.
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Start: index.md
  - Guides:
      - Your data: data.md
      - From records to cases: prepare.md
      - Score people: score.md
      - Validate a score: validate.md
      - One person's risk: individual.md
      - Lengthy sentences: sentences.md
      - Drift: drift.md
      - Evaluate a program: program.md
      - Build a scale: build.md
      - Reports: reports.md
      - Study files: study-files.md
      - Presets: presets.md
      - The local page: app.md
      - Coming from R: from-r.md
      - Responsible use: responsible-use.md
  - Methods:
      - prepare: methods/prepare.md
      - score: methods/score.md
      - validate: methods/validate.md
      - individual: methods/individual.md
      - sentences: methods/sentences.md
      - drift: methods/drift.md
      - program: methods/program.md
      - build: methods/build.md
      - The lasso: methods/lasso.md
  - Reference:
      - Python and commands: api.md
      - Options: options.md
      - Instrument files: formats/instrument.md
      - Descriptions of records: formats/records.md
      - Study files: formats/study-file.md
      - Saved individual models: formats/individual-model.md
      - Saved sentence models: formats/sentences-model.md
      - Speed: speed.md
  - Project:
      - Architecture: architecture.md
      - Contributing: contributing.md
