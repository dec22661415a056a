name: Publish the site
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
    env:
      GRADFRAME_REPOSITORY: ${{ github.repository }}
      # PyTorch without CUDA is several gigabytes smaller.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: quarto-dev/quarto-actions/setup@v2
        with:
          version: 1.9.38
      - run: make test
      - run: make docs check-site
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _docs
      - uses: actions/upload-artifact@v7
        with:
          name: downloads
          path: _docs/downloads

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: downloads
      # Colab opens notebooks from GitHub. These copies know the address to install from.
      - name: Put the notebooks on the branch "colab"
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          rm ./*.zip ./*.whl
          git init -q -b colab
          git add .
          git -c user.name="github-actions[bot]" \
            -c user.email="41898282+github-actions[bot]@users.noreply.github.com" \
            commit -qm "Notebooks for Colab, from $GITHUB_SHA"
          gh auth setup-git
          git push --force "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" colab
      - id: deploy
        uses: actions/deploy-pages@v5
