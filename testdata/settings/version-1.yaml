version: 1
packages:
  - ./api/...
  - example.com/other/api
outputDir: config/crd/bases
crdOptions: maxDescLen=0,allowDangerousTypes=true
tags: [a, b]
kubeVersion: 1.30
enable: [no-bool]
disable: [apply-size]
severity:
  server: warning
failOn: warning
ignore:
  - rules: [float]
    paths: [./api/v1alpha1]
    reason: it is frozen
baseline: hack/baseline.json
houseRules:
  forbiddenMarkers: [{marker: nullable, reason: no nulls}]
  preferredMarkers: [{marker: optional, insteadOf: [k8s:optional]}]
  exclusiveMarkers: [{markers: [required, default]}]
  dependentMarkers: [{marker: +listType=set, needs: [kubebuilder:validation:MaxItems]}]
  forbiddenNames: [{pattern: "(?i)tint"}]
