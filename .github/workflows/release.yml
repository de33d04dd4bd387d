# Builds the wheel and the plain archive, tries both, and keeps them as the run's artifact. It publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@stable
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: scripts/package
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test -e "dist/omniprobe-${GITHUB_REF_NAME#v}-x86_64-linux.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  try:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - name: Install both on glibc 2.17, with no Rust
        run: |
          docker run --rm --volume "$PWD:/dist:ro" quay.io/pypa/manylinux2014_x86_64 bash -euc '
            python3.12 -m venv /tmp/venv
            /tmp/venv/bin/pip install --no-index /dist/*.whl
            /tmp/venv/bin/omniprobe -- true
            tar --extract --file /dist/*.tar.gz --directory /tmp
            /tmp/omniprobe-*/omniprobe -- true'
