name: Publish

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    env:
      VIBROLAB_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
      VIBROLAB_BRANCH: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      # A cache entry is immutable, so each state of the downloads gets its own key.
      - id: restore
        uses: actions/cache/restore@v6
        with:
          path: ~/.cache/vibrolab
          key: recordings-${{ github.run_id }}
          restore-keys: recordings-
      # This timeout is below the job's, so that a partial download is still saved.
      - run: make data
        timeout-minutes: 90
      - id: downloads
        if: always()
        run: echo "key=recordings-$(find ~/.cache/vibrolab -type f -printf '%P %s\n' | sort | sha256sum | cut -c 1-16)" >>"$GITHUB_OUTPUT"
      - if: always() && steps.downloads.outputs.key != steps.restore.outputs.cache-matched-key
        uses: actions/cache/save@v6
        with:
          path: ~/.cache/vibrolab
          key: ${{ steps.downloads.outputs.key }}
      - run: make book REAL=1 STRICT=1
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
