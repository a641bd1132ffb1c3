# Q-learning on the measured response time, with a TE-TCN forecast that is retrained daily.
apiVersion: foresail.dev/v1alpha1
kind: ScalingPolicy
metadata: {name: api}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  maxReplicas: 50
  policy: prl
  retrainEvery: 1d
  signals:
    - prometheus: {query: 'sum(rate(http_requests_total{job="api"}[1m]))'}
      capacity: 100
  responseTime:
    query: >-
      sum(rate(http_request_duration_seconds_sum{job="api"}[1m]))
      / sum(rate(http_request_duration_seconds_count{job="api"}[1m]))
    objective: 150ms
