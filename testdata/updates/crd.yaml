# A schema with each thing that makes an update differ from a create.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: dials.example.com}
spec:
  group: example.com
  names: {kind: Dial, plural: dials}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.ready}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-validations:
                - {rule: "!has(oldSelf.class) || has(self.class)", message: class stays}
                # This one is last, since Kubernetes 1.29 gives its fieldPath to the rules after it.
                - {rule: "!has(self.size) || self.size != 3", message: not three, fieldPath: .size}
              properties:
                class:
                  type: string
                  enum: [fast, slow]
                  x-kubernetes-validations: [{rule: self == oldSelf, message: class is immutable}]
                finish: {type: string, maxLength: 4, default: matt}
                size: {type: integer, minimum: 0, maximum: 6}
                note: {type: string, nullable: true, maxLength: 5}
                code:
                  type: integer
                  x-kubernetes-validations: [{rule: "self != 4 || oldSelf.hasValue()", optionalOldSelf: true, message: four is only for old objects}]
                tags: {type: array, maxItems: 3, x-kubernetes-list-type: set, items: {type: string, maxLength: 3}}
                limits: {type: object, additionalProperties: {type: integer, maximum: 5}}
                steps:
                  type: array
                  maxItems: 4
                  items:
                    type: integer
                    maximum: 6
                    x-kubernetes-validations: [{rule: self != 2, message: not two}]
                parts:
                  type: array
                  maxItems: 4
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string, enum: [a, b, c, d, e]}
                      count:
                        type: integer
                        default: 1
                        maximum: 6
                        x-kubernetes-validations:
                          - {rule: self >= oldSelf, message: count only grows}
                          - {rule: self != 5, message: not five}
            status:
              type: object
              default: {phase: New}
              properties:
                phase:
                  type: string
                  enum: [New, Done]
                  x-kubernetes-validations: [{rule: "oldSelf != 'Done' || self == 'Done'", message: done is final}]
                ready:
                  type: integer
                  format: int32
                  minimum: 0
                  x-kubernetes-validations: [{rule: self != 6, message: not six}]
                reason: {type: string, maxLength: 4}
