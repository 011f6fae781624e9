# Publishes the notebooks in `lessons` as a site on GitHub Pages.
name: Publish the course

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read
  pages: write
  id-token: write

concurrency:
  group: pages

jobs:
  publish:
    runs-on: ubuntu-latest
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    env:
      BORCH_CACHE: ${{ github.workspace }}/.borch-cache
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      # Downloads and compiled packages. A cache cannot change, so each run starts from the last and saves anew.
      - uses: actions/cache@v4
        with:
          path: ${{ env.BORCH_CACHE }}
          key: borch-${{ github.run_id }}
          restore-keys: borch-
      - name: Install borch-notebook
        env:
          SOURCE: ${{ vars.BORCH_NOTEBOOK_GIT }}
        run: |
          pip install "git+${SOURCE:?Set the repository variable BORCH_NOTEBOOK_GIT}"
      # The build adds what the lessons use, and prints any --with flags that it suspects are needed.
      - run: borch-notebook build --contents lessons --title "My course" --output-dir site
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site
      - id: deploy
        uses: actions/deploy-pages@v4
