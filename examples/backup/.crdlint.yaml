# yaml-language-server: $schema=../../docs/crdlint.schema.json
version: 1
packages: [./api/...]
outputDir: config/crd/bases
deepCopy: true
rbac: true
webhooks: true
jsonSchemaDir: schemas
reference: docs/api.md
shipped:
  - {path: chart, write: true}
samples: [config/samples]
