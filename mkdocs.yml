site_name: legacy-grads
site_dir: build/site
use_directory_urls: false # so that the built pages also open from the disk
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
hooks:
  - scripts/site_files.py
watch: [README.md, CHANGELOG.md, legacy_grads, migration_guide]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            allow_inspection: false # it reads the source, and imports neither it nor TensorFlow
            docstring_section_style: list
            docstring_options: {warnings: false, returns_multiple_items: false, returns_named_value: false}
            filters: ["!^_"]
            heading_level: 3
            inherited_members: false
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer]
extra_css: [docs/site.css]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
nav:
  - Home: README.md
  - Tutorials:
      - docs/tutorials/gradients.md
      - docs/tutorials/why-training-changed.md
      - docs/tutorials/old-project.md
      - docs/tutorials/pytorch.md
  - docs/glossary.md
  - Getting gradients:
      - docs/gradients.md
      - docs/training.md
      - docs/loading.md
  - Comparing:
      - docs/programs.md
      - docs/porting.md
      - docs/parity.md
      - docs/snapshots.md
      - docs/service.md
      - docs/mutations.md
  - Running and migrating:
      - docs/run.md
      - docs/migrate.md
      - docs/pinned.md
      - docs/backend.md
  - Migration guide:
      - migration_guide/README.md
      - migration_guide/walkthrough/README.md
      - migration_guide/gradients_in_a_callback/README.md
      - migration_guide/write_grads/README.md
      - migration_guide/saliency/README.md
      - migration_guide/input_ascent/README.md
      - migration_guide/gradient_penalty/README.md
      - migration_guide/get_updates/README.md
      - migration_guide/override_maps/README.md
      - migration_guide/sessions/README.md
      - migration_guide/raw_graphs/README.md
      - migration_guide/checkpoints/README.md
      - migration_guide/higher_derivatives/README.md
      - migration_guide/tf_layers/README.md
      - migration_guide/clipping/README.md
      - migration_guide/sample_weights/README.md
      - migration_guide/changed_defaults/README.md
      - migration_guide/saved_models/README.md
      - migration_guide/estimators/README.md
      - migration_guide/moved_names/README.md
      - migration_guide/unverified/README.md
  - Reference:
      - docs/api.md
      - docs/cli.md
      - docs/changes.md
      - docs/causes.md
      - docs/stacks.md
      - docs/matrix.md
      - docs/performance.md
  - CHANGELOG.md
  - docs/development.md
