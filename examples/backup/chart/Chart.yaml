apiVersion: v2
name: backup
description: An operator that copies volumes on a schedule. Its webhook needs cert-manager.
version: 1.0.0
