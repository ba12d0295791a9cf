# Every key of version 1, for the CRD in ../updates. Users have files like this one, so it must never change.
version: 1
base:
  apiVersion: example.com/v1
  kind: Dial
  spec: {class: slow, size: 1}
tests:
  - name: base is created, with its defaults
    stored: {spec: {finish: matt, size: 1.0, note: null}, status: {phase: New}}
  - name: field and message
    create: {spec: {size: 7, limits: {a: 9}}}
    errors:
      - {field: spec.size, message: less than or equal to 6}
      - {message: spec.limits.a in body should be less}
      - {field: spec.limits.a}
  - name: null removes a field, and a refused update leaves the object
    update: {spec: {class: null}}
    errors: [{message: class stays}]
    stored: {spec: {class: slow}}
  - name: existing is not validated, and keeps its status
    existing: {spec: {size: 99, gone: 1}, status: {ready: 2}}
    update: {metadata: {labels: {team: red}}, status: {ready: 3}}
    stored: {metadata: {labels: {team: red}}, spec: {size: 99, gone: null}, status: {ready: 2}}
  - name: update comes before updateStatus
    updateStatus: {status: {ready: 2}, spec: {size: 5}}
    update: {spec: {size: 2}}
    stored: {spec: {size: 2}, status: {ready: 2}}
  - name: an unknown field is refused
    create: {spec: {colour: red}}
    errors: [{field: spec.colour, message: unknown field}]
  - name: or pruned, and a list matches whole
    strict: false
    create: {spec: {colour: red, parts: [{name: a}]}}
    stored: {spec: {colour: null, parts: [{name: a, count: 1}]}}
---
tests:
  - name: without base, create is the whole object
    create: {apiVersion: example.com/v1, kind: Dial, spec: {note: null}}
