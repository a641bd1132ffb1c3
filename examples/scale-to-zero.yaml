# A worker that sleeps while its queue is empty. The queue's exporter must outlive the worker's pods.
apiVersion: foresail.dev/v1alpha1
kind: ScalingPolicy
metadata: {name: worker}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  mode: Apply
  minReplicas: 0
  maxReplicas: 20
  signals:
    - prometheus: {query: 'sum(queue_messages{queue="orders"})'}
      capacity: 50
  scaleDown: {idleBeforeZero: 10m}
