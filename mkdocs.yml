site_name: salsify
site_description: tidymodels for Python

theme:
  name: material
  # The system's own fonts, so that a page asks nothing of another site.
  font: false
  palette:
    primary: teal
  features:
    - content.code.copy
    - navigation.footer
    - navigation.indexes
    - navigation.sections
    - search.highlight

extra_css:
  - style.css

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
      - survival.md
      - models.md
      - networks.md
      - engines.md
      - outcomes.md
  - Choosing:
      - metrics.md
      - resampling.md
      - tuning.md
      - comparing.md
  - Running:
      - scikit-learn.md
      - saving.md
      - scaling.md
      - performance.md
  # docs/reference.py adds a page for each task.
  - Reference:
      - reference/index.md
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
