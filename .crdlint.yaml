# yaml-language-server: $schema=docs/crdlint.schema.json
version: 1
packages: [./examples/backup/api/...]
outputDir: examples/backup/crds
jsonSchemaDir: examples/backup/schemas
reference: examples/backup/reference.md
