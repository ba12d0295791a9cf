# No hook is given file names: a kind's versions and types span files and packages, and must be checked together.
- id: crdlint
  name: crdlint
  description: Check Go API types and the CRDs that they generate.
  entry: crdlint
  language: golang
  pass_filenames: false
  # YAML too, for the settings and the shipped CRDs.
  files: &sources '\.(go|ya?ml)$|(^|/)go\.(mod|work)$'

- id: crdlint-ci
  name: crdlint ci
  description: Run every check that the settings describe, and change nothing.
  entry: crdlint ci
  language: golang
  pass_filenames: false
  # Almost any file can matter: a chart's template, an example in Markdown, or a file that was deleted.
  always_run: true

- id: crdlint-fix
  name: crdlint --fix
  description: Apply the safe fixes, and report what is left.
  entry: crdlint --fix
  language: golang
  pass_filenames: false
  files: *sources

- id: crdlint-generate
  name: crdlint generate
  description: Check the API, then write its CRDs and the other outputs in the settings. Set outputDir in .crdlint.yaml, or pass -o in args.
  entry: crdlint generate
  language: golang
  pass_filenames: false
  files: *sources

- id: crdlint-check
  name: crdlint generate --check
  description: Fail if the generated files or the shipped CRDs are out of date. It needs no outputDir.
  entry: crdlint generate --check
  language: golang
  pass_filenames: false
  files: *sources

- id: crdlint-test
  name: crdlint test
  description: Run the *.crdtest.yaml files against the API.
  entry: crdlint test
  language: golang
  pass_filenames: false
  files: *sources

- id: crdlint-breaking
  name: crdlint breaking
  description: Report the API changes that break its users. It compares with HEAD, unless args name something else.
  entry: crdlint breaking --default-against HEAD
  language: golang
  pass_filenames: false
  # pre-commit does not count deleted files as changed, and to delete a type may break the most.
  always_run: true
