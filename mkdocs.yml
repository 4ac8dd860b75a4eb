site_name: salsify
site_description: tidymodels for Python

theme:
  name: readthedocs
  navigation_depth: 3

nav:
  - index.md
  - From R:
      - coming-from-r.md
      - differences.md
  - Preparing data:
      - data.md
      - formulas.md
      - recipes.md
      - workflows.md
  - Fitting:
      - regression.md
      - inference.md
      - models.md
      - networks.md
      - engines.md
  - Choosing:
      - metrics.md
      - resampling.md
      - tuning.md
      - comparing.md
  - Running:
      - saving.md
      - scaling.md
      - performance.md
  - Reference:
      - reference.md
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

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/reference.py]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_if_no_docstring: true
            merge_init_into_class: true
            separate_signature: true
            docstring_section_style: list
