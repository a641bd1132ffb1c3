# The smallest policy. It watches the CPU of a Deployment and reports what it would do.
apiVersion: foresail.dev/v1alpha1
kind: ScalingPolicy
metadata: {name: web}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 50
