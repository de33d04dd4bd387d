# Fails a pull request whose kernels waste more than the baseline, on a runner with no GPU.
# Copy it to .github/workflows/. It expects Omniprobe's source as a submodule in tools/omniprobe, your program in
# main.hip, and a baseline.csv that the "Measure" step's new.csv was once copied to.
name: GPU memory efficiency

on: [pull_request]

permissions:
  contents: read
  security-events: write

jobs:
  memory:
    runs-on: ubuntu-24.04
    container: rocm/dev-ubuntu-24.04:7.2
    steps:
      - name: Install Git and a C++ compiler
        run: apt-get update && apt-get install --yes build-essential curl git rocm-llvm-dev
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: dtolnay/rust-toolchain@stable
      - name: Install Omniprobe
        run: cargo install --locked --path tools/omniprobe/omniprobe
      - name: Build
        run: omniprobe cc -- hipcc --offload-arch=gfx942 -O2 main.hip -o app
      - name: Measure
        run: omniprobe --emulate gfx942 -a MemoryAnalysis --record new.trace -l new.csv -- ./app
      - name: Write a report to explore
        run: omniprobe analyze new.trace -l report.html
      - name: Compare with the baseline
        run: omniprobe diff baseline.csv new.trace --tolerance 2 -l diff.sarif
      - uses: github/codeql-action/upload-sarif@v3
        if: ${{ !cancelled() && hashFiles('diff.sarif') != '' }}
        with:
          sarif_file: diff.sarif
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: omniprobe
          path: |
            report.html
            new.csv
