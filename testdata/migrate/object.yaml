apiVersion: example.com/v1
kind: Gadget
metadata:
  name: one
surplus: {nested: {deep: 1}}
spec:
  size: 1
  surplus: {nested: {deep: 1}}
  untyped: {known: a, surplus: {deep: 1}}
  parts: [{name: a, surplus: {deep: 1}}]
  anything: [{surplus: {deep: 1}}, [{deep: 1}]]
  byName: {a: {known: a, surplus: {deep: 1}}}
  open: {a: {surplus: {deep: 1}}}
  port: http
