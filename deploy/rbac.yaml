# What a driver needs in the namespace of its pods: kubectl apply -n NAMESPACE -f rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: vonk-driver
---
# Executors never call Kubernetes. This account has no rights, and is there to carry
# a cloud identity or an image pull secret.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: vonk-executor
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vonk-driver
rules:
  # get is only for a driver that looks up its own pod.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete, deletecollection]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vonk-driver
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: vonk-driver
subjects:
  - kind: ServiceAccount
    name: vonk-driver
