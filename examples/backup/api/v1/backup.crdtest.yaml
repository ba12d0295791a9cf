# yaml-language-server: $schema=../../../../docs/crdtest.schema.json
version: 1
base:
  apiVersion: storage.example.com/v1
  kind: Backup
  spec:
    schedule: "0 3 * * *"
    volumes: [{name: database}]
tests:
  - name: a backup is full and keeps a week by default
    stored: {spec: {mode: Full, keep: 7}}

  - name: an incremental backup needs an earlier copy
    create: {spec: {mode: Incremental, keep: 1}}
    errors:
      - {field: spec.keep, message: must keep at least 2 copies}

  - name: so does one that becomes incremental
    create: {spec: {keep: 1}}
    update: {spec: {mode: Incremental}}
    errors: [{field: spec.keep}]

  - name: a backup from before the limit on keep stays editable
    existing: {spec: {keep: 1000}}
    update: {spec: {schedule: "0 4 * * *"}}

  - name: a condition needs a reason
    updateStatus:
      status:
        conditions:
          - {type: Ready, status: "True", message: "", lastTransitionTime: "2030-01-01T03:00:00Z"}
    errors: [{field: "status.conditions[0].reason", message: Required}]
