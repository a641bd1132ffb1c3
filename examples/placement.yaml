# Steered to near nodes, and scaled together with the other policies that compete for a cluster of fixed size.
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway}
spec:
  selector: {matchLabels: {app: gateway}}
  template:
    metadata:
      labels: {app: gateway, foresail.dev/place: "true"}
      annotations: {foresail.dev/latency-weight: "5"}
    spec:
      containers:
        - name: gateway
          image: nginx:1.28
          resources: {requests: {cpu: 100m, memory: 64Mi}}
---
apiVersion: foresail.dev/v1alpha1
kind: ScalingPolicy
metadata: {name: gateway}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: gateway}
  mode: Apply
  minReplicas: 2
  maxReplicas: 20
  jointPlacement: true
