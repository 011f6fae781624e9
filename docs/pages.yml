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
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Install borch-notebook
        env:
          SOURCE: ${{ vars.BORCH_NOTEBOOK_GIT }}
        run: |
          pip install "git+${SOURCE:?Set the repository variable BORCH_NOTEBOOK_GIT}"
      # Add what your lessons need, such as --with matplotlib or --with fashion-mnist.
      - run: borch-notebook build --contents lessons --title "My course" --output-dir site
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site
      - id: deploy
        uses: actions/deploy-pages@v4
