version: 1
base: {apiVersion: example.com/v1, kind: Dial, spec: {class: slow}}
tests:
  - name: refused, but should pass
    create: {spec: {size: 7, finish: glossy, colour: red}, metadata: {name: Upper}}
  - name: an earlier step is refused
    create: {spec: {size: 3}}
    update: {spec: {class: fast}}
    errors: [{message: immutable}]
  - name: accepted, but should be refused
    update: {status: {ready: -1}}
    errors: [{field: status.ready}]
  - name: refused for another reason
    updateStatus: {status: {ready: 6}}
    errors:
      - {field: status.ready, message: not six}
      - {field: ready}
  - name: stored differs
    create: {spec: {parts: [{name: a}], tags: [a], size: 1}}
    stored:
      spec:
        class: fast
        code: 1
        parts: [{name: a}]
        size: null
        tags: []
  - create: {kind: Dail}
  - name: both starts
    create: {}
    existing: {}
  - name: nothing to refuse
    existing: {}
    errors: [{}]
  - {name: wrong shapes, strict: maybe, update: [], errors: [{path: a}]}
  - {name: no errors, errors: []}
  - just words
---
tests: [{name: no object}]
---
version: 2
cases: []
---
base: {}
test: [{}]
