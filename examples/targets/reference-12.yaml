# An invented network of twelve machines at three sites, on which `heft` and `min-min` give SAGA's makespans.
# Each machine runs one task at a time and is up from the start. The prices are nominal, and the memory is ample.
---
apiVersion: foresail.dev/v1alpha1
kind: ComputeTarget
metadata: {name: a0}
spec:
  site: a
  machine: {cpu: 1, memory: 1Ti, speed: 1.0}
  maxMachines: 1
  pricePerHour: 0.05
  links:
    - {to: a, bandwidth: 125M, pricePerGB: 0}
    - {to: b, bandwidth: 25M, pricePerGB: 0.09}
    - {to: c, bandwidth: 12.5M, pricePerGB: 0.09}
---
apiVersion: foresail.dev/v1alpha1
kind: ComputeTarget
metadata: {name: a1}
spec:
  site: a
  machine: {cpu: 1, memory: 1Ti, speed: 1.3}
  maxMachines: 1
  pricePerHour: 0.05
---
apiVersion: foresail.dev/v1alpha1
kind: ComputeTarget
metadata: {name: a2}
spec:
  site: a
  machine: {cpu: 1, memory: 1Ti, speed: 1.7}
  maxMachines: 1
  pricePerHour: 0.05
---
apiVersion: foresail.dev/v1alpha1
kind: ComputeTarget
metadata: {name: a3}
spec:
  site: a
  machine: {cpu: 1, memory: 1Ti, speed: 2.3}
  maxMachines: 1
  pricePerHour: 0.05
---
apiVersion: foresail.dev/v1alpha1
kind: ComputeTarget
metadata: {name: b0}
spec:
  site: b
  machine: {cpu: 1, memory: 1Ti, speed: 0.8}
  maxMachines: 1
  pricePerHour: 0.05
  links:
    - {to: a, bandwidth: 25M, pricePerGB: 0.09}
    - {to: b, bandwidth: 125M, pricePerGB: 0}
    - {to: c, bandwidth: 6.25M, pricePerGB: 0.09}
---
apiVersion: foresail.dev/v1alpha1
kind: ComputeTarget
metadata: {name: b1}
spec:
  site: b
  machine: {cpu: 1, memory: 1Ti, speed: 1.1}
  maxMachines: 1
  pricePerHour: 0.05
---
apiVersion: foresail.dev/v1alpha1
kind: ComputeTarget
metadata: {name: b2}
spec:
  site: b
  machine: {cpu: 1, memory: 1Ti, speed: 1.9}
  maxMachines: 1
  pricePerHour: 0.05
---
apiVersion: foresail.dev/v1alpha1
kind: ComputeTarget
metadata: {name: b3}
spec:
  site: b
  machine: {cpu: 1, memory: 1Ti, speed: 2.9}
  maxMachines: 1
  pricePerHour: 0.05
---
apiVersion: foresail.dev/v1alpha1
kind: ComputeTarget
metadata: {name: c0}
spec:
  site: c
  machine: {cpu: 1, memory: 1Ti, speed: 0.7}
  maxMachines: 1
  pricePerHour: 0.05
  links:
    - {to: a, bandwidth: 12.5M, pricePerGB: 0.09}
    - {to: b, bandwidth: 6.25M, pricePerGB: 0.09}
    - {to: c, bandwidth: 125M, pricePerGB: 0}
---
apiVersion: foresail.dev/v1alpha1
kind: ComputeTarget
metadata: {name: c1}
spec:
  site: c
  machine: {cpu: 1, memory: 1Ti, speed: 1.2}
  maxMachines: 1
  pricePerHour: 0.05
---
apiVersion: foresail.dev/v1alpha1
kind: ComputeTarget
metadata: {name: c2}
spec:
  site: c
  machine: {cpu: 1, memory: 1Ti, speed: 1.5}
  maxMachines: 1
  pricePerHour: 0.05
---
apiVersion: foresail.dev/v1alpha1
kind: ComputeTarget
metadata: {name: c3}
spec:
  site: c
  machine: {cpu: 1, memory: 1Ti, speed: 2.1}
  maxMachines: 1
  pricePerHour: 0.05
