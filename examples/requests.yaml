# Scales on the request rate and on CPU, whichever needs more, with a floor in office hours.
apiVersion: foresail.dev/v1alpha1
kind: ScalingPolicy
metadata: {name: shop}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  mode: Apply
  minReplicas: 2
  maxReplicas: 50
  serve: 99.9
  signals:
    - name: requests
      prometheus: {query: 'sum(rate(http_requests_total{job="shop"}[1m]))'}
      capacity: 100
    - name: cpu
      cpu: {container: app, warmUp: 1m}
  scaleDown: {maxPercent: 25, period: 1m}
  schedules:
    - {name: office, start: "0 8 * * MON-FRI", duration: 10h, timeZone: Europe/Berlin, minReplicas: 6}
