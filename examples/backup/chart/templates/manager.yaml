apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      containers:
        - name: manager
          image: {{ .Values.image }}
          args:
            - --copy-image={{ .Values.copyImage }}
          ports:
            - name: webhook
              containerPort: 9443
          volumeMounts:
            - name: certificate
              mountPath: /tmp/k8s-webhook-server/serving-certs
      volumes:
        - name: certificate
          secret:
            secretName: {{ .Release.Name }}-webhook
