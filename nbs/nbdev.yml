project:
  output-dir: _docs

website:
  title: "gradframe_nb"
  site-url: "/"
  description: ""
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
