---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager-role
rules:
- apiGroups:
  - batch
  resources:
  - cronjobs
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - storage.example.com
  resources:
  - backups
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - storage.example.com
  resources:
  - backups/finalizers
  - backups/status
  verbs:
  - update
