site_name: Stability
site_description: Why transformer training runs fail, and what cures them. Break a real one in your browser.
# The Pages workflow sets these and extra.branch, so a fork needs no edit.
site_url: !ENV [SITE_URL, null]
repo_url: !ENV [REPO_URL, null]
edit_uri: ""

nav:
  - Chapter: index.md
  - Lab: lab.md
  - Evidence: evidence.md
  - field-guide.md
  - slides.md
  - More:
      - larger.md
      - Results and method: results.md
      - lab-guide.md
      - guards.md
      - Log reader guide: logs.md
      - teaching.md
      - command-line.md
# The footer links to these; see docs/overrides/partials/copyright.html.
not_in_nav: |
  /hosting.md
  /performance.md
  /architecture.md
  /licences.md

hooks:
  - build_site.py
exclude_docs: /overrides/

theme:
  name: material
  custom_dir: docs/overrides
  font: false
  favicon: images/icon.svg
  logo: images/icon.svg
  features:
    - content.code.copy
  palette:
    - scheme: default
      primary: custom
      accent: custom
      toggle: { icon: material/weather-night, name: Switch to dark mode }
    - scheme: slate
      primary: custom
      accent: custom
      toggle: { icon: material/weather-sunny, name: Switch to light mode }

extra:
  generator: false
  branch: !ENV [REPO_BRANCH, main]
  # For comments under the chapter, fill these in from https://giscus.app (see docs/hosting.md).
  # comments:
  #   repo: OWNER/REPOSITORY
  #   repo_id: ""
  #   category: Announcements
  #   category_id: ""

extra_css:
  - runtime/fonts.css
  - css/site.css

markdown_extensions:
  - admonition
  - attr_list
  - def_list
  - md_in_html
  - smarty
  - tables
  - toc: { permalink: true, toc_depth: 2 }
  - pymdownx.arithmatex: { generic: true }
  - pymdownx.details
  - pymdownx.highlight
  - pymdownx.superfences

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
