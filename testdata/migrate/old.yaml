# A v1beta1 CRD with the shapes that old generators and people wrote.

---
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata:
  name: gadgets.example.com
  creationTimestamp: null
spec:
  group: example.com
  names: {kind: Gadget, plural: gadgets, shortNames: [gd]}
  versions:
    - {name: v1, served: true, storage: true}
    - {name: v1alpha1, served: true, storage: false}
  subresources:
    status: {}
  additionalPrinterColumns:
    - {name: Size, type: integer, JSONPath: .spec.size}
  validation:
    openAPIV3Schema:
      properties:
        metadata:
          type: object
          description: The standard metadata.
        spec:
          type: object
          required: [size]
          properties:
            size: {type: integer, minimum: 1}
            untyped:
              properties:
                known: {type: string}
            parts:
              type: array
              items:
                type: object
                properties:
                  name: {type: string}
            anything: {type: array}
            byName:
              type: object
              additionalProperties:
                type: object
                properties:
                  known: {type: string}
            open: {type: object, additionalProperties: true}
            port:
              anyOf: [{type: string}, {type: integer}]
status:
  acceptedNames: {kind: "", plural: ""}
  conditions: []
  storedVersions: []
# The end.
