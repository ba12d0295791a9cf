# Build these images yourself. The example does not publish any.
image: backup-manager:latest
copyImage: backup-copy:latest
