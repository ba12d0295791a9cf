# yaml-language-server: $schema=docs/crdlint.schema.json
# These settings are for runs at the top of this repository, such as hack/update-crd.sh. The example operator has its own.
version: 1
packages: [./examples/backup/api/...]
outputDir: examples/backup/config/crd/bases
