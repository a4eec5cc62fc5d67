name: Release

on:
  push:
    tags: ['v*']

jobs:
  archive:
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 25
      - run: rustup default 1.100
      - run: dist/package
      - name: Try the archive away from the checkout
        run: |
          tar -xzf target/dist/*.tar.gz -C "$RUNNER_TEMP"
          cd "$RUNNER_TEMP"
          ./jacinth-*/bin/jacinth --doctor
          ./jacinth-*/bin/jacinth -roptparse -e 'puts java.time.Year.now'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/*.tar.gz

  publish:
    needs: archive
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*.tar.gz
        env:
          GH_TOKEN: ${{ github.token }}
