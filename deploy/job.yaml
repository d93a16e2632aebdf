# A driver inside the cluster. Apply rbac.yaml first, and put your image in both places.
apiVersion: batch/v1
kind: Job
metadata:
  name: vonk-pi
spec:
  backoffLimit: 0
  # Deleting the driver's pod also deletes whatever a killed driver has left.
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      serviceAccountName: vonk-driver
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: driver
          image: registry.example.com/vonk
          command:
            - vonk
            - run
            - pi
            - --master=k8s://
            - --conf=kubernetes.container.image=registry.example.com/vonk
            - --conf=kubernetes.authenticate.executor.serviceAccountName=vonk-executor
            - --conf=kubernetes.driver.pod.name=$(POD_NAME)
            - --conf=driver.host=$(POD_IP)
            - --conf=executor.instances=2
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          resources:
            requests:
              cpu: 500m
              memory: 1Gi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
