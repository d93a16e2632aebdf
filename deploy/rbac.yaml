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
---
# For whoever uses --deploy-mode cluster, such as a CI system. Bind people to the same Role.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: vonk-submitter
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vonk-submitter
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, list, patch, delete]
  # create is only for a dry run, which finds mistakes at once.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vonk-submitter
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: vonk-submitter
subjects:
  - kind: ServiceAccount
    name: vonk-submitter
