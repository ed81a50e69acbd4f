name: GPU

on:
  workflow_dispatch:
    inputs:
      cuda:
        description: The extra that installs CuPy for the runner's CUDA
        type: choice
        options: [cuda13, cuda12]

permissions:
  contents: read

jobs:
  card:
    runs-on: [self-hosted, gpu]
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install -q ".[dev,$CUDA]"
        env:
          CUDA: ${{ inputs.cuda }}
      - run: .ci/gpu
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gpu-report
          path: gpu-report.txt
