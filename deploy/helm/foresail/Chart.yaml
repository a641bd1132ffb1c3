apiVersion: v2
name: foresail
description: Scales Kubernetes workloads ahead of need
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
keywords: [autoscaling, forecasting]
