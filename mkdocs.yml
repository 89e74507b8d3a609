site_name: morl-norms
site_description: The smallest penalties that make reinforcement-learning agents obey norms
strict: true
# Pages keep their places, so that a raw <img> finds its file here as it does on GitHub.
use_directory_urls: false
exclude_docs: hooks/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.top
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: material/weather-night, name: Switch to dark mode }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Switch to light mode }
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The same anchors as on GitHub.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., envs]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
            show_labels: false
            show_symbol_type_heading: true
            separate_signature: true
            show_signature_annotations: true
            show_attribute_values: false
            signature_crossrefs: true
            line_length: 80
            members_order: source
            group_by_category: false
            docstring_section_style: list
            inherited_members: true
            # What every result inherits is shown once, under Result.
            filters: ["!^_", "!^(derived|diagnoses|codes|notes|summary|to_dict)$"]

hooks:
  - docs/hooks/api.py
  - docs/hooks/gallery.py
  - docs/hooks/notebooks.py
  - docs/hooks/self_contained.py

nav:
  - Home: index.md
  - Guides:
      - guides/weights.md
      - guides/norms.md
      - guides/risk.md
      - guides/conflicts.md
      - guides/deep.md
      - guides/shield.md
      - guides/logs.md
      - guides/tour.ipynb
      - gallery.md
      - alternatives.md
  - Reference:
      - reference/glossary.md
      - reference/commands.md
      - api.md
      - reference/problem-file.md
      - reference/norms.md
      - reference/formulas.md
      - reference/environments.md
      - reference/simulators.md
      - reference/model-files.md
      - reference/guarantees.md
      - reference/budgets.md
      - reference/fronts.md
      - reference/conflicts.md
      - reference/report.md
      - reference/plots.md
      - reference/learning.md
      - reference/deep.md
      - reference/many-agents.md
      - reference/sweeps.md
      - reference/shields.md
      - reference/export.md
      - reference/logs.md
      - reference/diagnoses.md
      - reference/examples.md
  - Results:
      - benchmarks.md
      - results/papers.md
      - results/learning.md
      - results/deep.md
      - results/shields.md
      - results/railway.md
  - Contributing:
      - architecture.md
