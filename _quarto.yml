project:
  type: website
  render: ["*.ipynb"]

website:
  title: gradframe_nb
  page-navigation: true
  search: true
  navbar:
    left:
      - { text: Quickstart, href: 00_quickstart.ipynb }
      - { text: Which method?, href: 80_guide.ipynb }
      - { text: Claims, href: 66_claims.ipynb }
      - { text: API, href: 82_api.ipynb }
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - { text: Home, href: index.ipynb }
      - 00_quickstart.ipynb
      - { section: The method, contents: [{ auto: "0[1-9]_*.ipynb" }, { auto: "1*.ipynb" }] }
      - { section: Baselines, contents: [{ auto: "2*.ipynb" }] }
      - { section: On tables, contents: [{ auto: "[34]*.ipynb" }] }
      - { section: Churn under shift, contents: [{ auto: "5*.ipynb" }] }
      - { section: Shift and invariance, contents: [{ auto: "6*.ipynb" }] }
      - { section: In practice, contents: [{ auto: "7*.ipynb" }] }
      - { section: Reference, contents: [{ auto: "8*.ipynb" }] }

format:
  html:
    # The default theme, since others fetch fonts, and MathML, so that the site works without a network.
    html-math-method: mathml
    css: site.css
    filters: [no_widgets.lua]
    grid: { body-width: 960px, margin-width: 180px }
    toc: true
    highlight-style: a11y
