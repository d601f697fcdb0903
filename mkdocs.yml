# The documentation site. `make docs` builds it in site/, and `mkdocs serve` shows it.
site_name: qmds-eval
site_description: Summary scores that you can trust, reproduce and act on
use_directory_urls: false
exclude_docs: "*.py*"
hooks: [docs/site_hooks.py]

# A broken link or anchor, or a page that is missing from `nav`, fails the build.
strict: true
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}

theme:
  name: material
  font: false  # The site fetches nothing from other hosts.
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight, toc.follow]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The anchors that GitHub gives, so that a link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., metrics, reference_impls]
          options:
            # The annotations are in the signatures, and not repeated in the docstrings.
            docstring_options: {warn_missing_types: false}
            docstring_section_style: list
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Start:
      - Home: index.md
      - tutorial.md
      - choosing.md
      - glossary.md
  - Guides:
      - scoring.md
      - comparing.md
      - runs.md
      - paper.md
      - gate.md
      - rag.md
      - history.md
      - correlation.md
      - calibration.md
      - judgments.md
      - report.md
      - migrating.md
      - other-tools.md
      - study.md
      - study-overview.md
      - service.md
      - scaling.md
      - extending.md
  - Metrics:
      - metrics/anchored_rouge.md
      - metrics/autosummeng.md
      - metrics/bertscore.md
      - metrics/bewte.md
      - metrics/blanc.md
      - metrics/bleu.md
      - metrics/chrf.md
      - metrics/cider.md
      - metrics/citations.md
      - metrics/data_stats.md
      - metrics/judge.md
      - metrics/meteor.md
      - metrics/moverscore.md
      - metrics/pyramid.md
      - metrics/qaeval.md
      - metrics/qfocus.md
      - metrics/responsiveness.md
      - metrics/rouge.md
      - metrics/rouge155.md
      - metrics/rouge_we.md
      - metrics/s3.md
      - metrics/sms.md
      - metrics/supert.md
  - Summarizers:
      - summarizers.md
      - summarizers/c17.md
      - summarizers/cl12.md
      - summarizers/h06.md
      - summarizers/k21.md
      - summarizers/l21.md
      - summarizers/l22.md
      - summarizers/o11.md
      - summarizers/vb15.md
      - summarizers/xj16.md
  - Reference:
      - inputs.md
      - text.md
      - results.md
      - warnings.md
      - datasets.md
      - models.md
      - statistics.md
      - agreement.md
      - benchmarks.md
  - Commands: reference/commands.md
  - Python API:
      - reference/analysis.md
      - reference/metrics.md
      - reference/compat.md
      - reference/testing.md
  - Project:
      - CHANGELOG.md
      - CONTRIBUTING.md
      - NOTICE.md
