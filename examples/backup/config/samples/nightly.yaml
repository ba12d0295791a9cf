apiVersion: storage.example.com/v1
kind: Backup
metadata:
  name: nightly
spec:
  schedule: "0 3 * * *"
  mode: Incremental
  volumes:
    - name: database
