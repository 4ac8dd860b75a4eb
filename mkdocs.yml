site_name: salsify
site_description: tidymodels for Python

# So that the links also work when the site is opened from a folder.
use_directory_urls: false

theme:
  name: material
  # The system's own fonts, so that a page asks nothing of another site.
  font: false
  palette:
    primary: teal
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight
    - toc.integrate

extra_css:
  - style.css

nav:
  - Home: index.md
  - Analyses:
      - analyses/cohort.md
      - analyses/experiment.md
      - analyses/trial.md
      - analyses/prediction.md
      - analyses/network.md
  - From R:
      - coming-from-r.md
      - differences.md
  - Preparing data:
      - data.md
      - formulas.md
      - recipes.md
      - text.md
      - workflows.md
  - Statistical models:
      - regression.md
      - inference.md
      - effects.md
      - mixed.md
      - additive.md
      - survival.md
      - outcomes.md
  - Machine learning:
      - models.md
      - networks.md
  - Choosing a model:
      - metrics.md
      - resampling.md
      - tuning.md
      - postprocessing.md
      - comparing.md
  - Running:
      - engines.md
      - scikit-learn.md
      - saving.md
      - scaling.md
      - performance.md
  # docs/reference.py adds a page for each task.
  - Reference:
      - Overview: reference/index.md
  - For maintainers:
      - extending.md
      - architecture.md
  - changelog.md

# With --strict, a page that is left out or a link that leads nowhere fails the build.
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

exclude_docs: |
  *.py
  __pycache__/

hooks:
  - docs/reference.py
  - docs/tables.py
  - docs/results.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/reference.py]
            heading_level: 2
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_if_no_docstring: true
            merge_init_into_class: true
            separate_signature: true
            docstring_section_style: list
