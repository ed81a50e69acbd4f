site_name: concordant
site_description: Cluster validation on NumPy, PyTorch and CuPy
strict: true
exclude_docs: "*.py"
validation:
  omitted_files: warn
  anchors: warn
theme:
  name: readthedocs
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            show_source: false
            show_root_heading: true
            show_root_full_path: false
            heading_level: 3
nav:
  - Which index to use: index.md
  - The indices: indices.md
  - Naming an index: naming.md
  - Inputs and results: inputs.md
  - Comparing partitions: comparing.md
  - Soft partitions: soft.md
  - Reporting results: reporting.md
  - Label maps: segmentation.md
  - Internal indices: internal.md
  - Embeddings: embeddings.md
  - Monte Carlo test: monte-carlo.md
  - Enrichment: enrichment.md
  - Choosing k: choosing-k.md
  - Plots: plots.md
  - Training loops: training.md
  - Backends and precision: backends.md
  - Switching: switching.md
  - Limits: limits.md
  - Measured figures: performance.md
  - API reference: api.md
