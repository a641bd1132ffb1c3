# Grows the solver's pods before they run out of memory, and gives back what earlier runs show they never use.
apiVersion: foresail.dev/v1alpha1
kind: MemoryPolicy
metadata: {name: jobs}
spec:
  selector: {matchLabels: {app: solver}}
  mode: Apply
  reclaim: Peak
  max: 8Gi
