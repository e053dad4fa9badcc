# Captured from release 1d02672 by capture.ts. Do not edit.

capturedAt: 2026-12-25T13:06:00.949Z
objects:
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: tenant-acme
      uid: a10edf8a-5baa-4712-8159-8d6ee02a4beb
      labels: { faulty: 'true', kubernetes.io/metadata.name: tenant-acme }
    spec: { finalizers: [kubernetes] }
    status: { phase: Active }
  - apiVersion: v1
    kind: ResourceQuota
    metadata: { name: gpus, namespace: tenant-acme, uid: 4c1da538-0d5f-4b2f-8e7a-0bbe96b097e2 }
    spec: { hard: { gpu.cozystack.io/l40s: '32' } }
    status: {}
  - apiVersion: v1
    kind: Node
    metadata:
      name: from
      uid: b2c96e01-2a3d-47ff-ba4b-ea822bd636f9
      labels: { kubernetes.io/hostname: from }
    spec: {}
    status:
      capacity: { cpu: '128', memory: 1Ti, nvidia.com/A100: '3', pods: '250' }
      allocatable: { cpu: '128', memory: 1Ti, nvidia.com/A100: '3', pods: '250' }
      conditions: [{ type: Ready, status: 'True', lastTransitionTime: 2020-01-01T00:00:00Z }]
  - apiVersion: v1
    kind: Node
    metadata:
      name: mixed
      uid: 83654c15-12f7-41ac-b127-16da65424971
      labels: { kubernetes.io/hostname: mixed }
    spec: {}
    status:
      capacity: { cpu: '128', memory: 1Ti, nvidia.com/A10-4Q: '1', pods: '250' }
      allocatable: { cpu: '128', memory: 1Ti, nvidia.com/A10-4Q: '1', pods: '250' }
      conditions: [{ type: Ready, status: 'True', lastTransitionTime: 2020-01-01T00:00:00Z }]
  - apiVersion: v1
    kind: Node
    metadata:
      name: n1
      uid: 26936d8c-0796-41d0-86d7-52bc26be3cb7
      labels: { kubernetes.io/hostname: n1 }
    spec: {}
    status:
      capacity: { cpu: '128', memory: 1Ti, nvidia.com/L40S: '8', pods: '250' }
      allocatable: { cpu: '128', memory: 1Ti, nvidia.com/L40S: '8', pods: '250' }
      conditions: [{ type: Ready, status: 'True', lastTransitionTime: 2020-01-01T00:00:00Z }]
  - apiVersion: v1
    kind: Node
    metadata:
      name: to
      uid: b43131d0-a011-4e44-afc9-9292c4601fea
      labels: { kubernetes.io/hostname: to }
    spec: {}
    status:
      capacity: { cpu: '128', memory: 1Ti, nvidia.com/A100: '3', pods: '250' }
      allocatable: { cpu: '128', memory: 1Ti, nvidia.com/A100: '3', pods: '250' }
      conditions: [{ type: Ready, status: 'True', lastTransitionTime: 2020-01-01T00:00:00Z }]
  - apiVersion: gpu.cozystack.io/v1alpha1
    kind: GPUNode
    metadata:
      name: mixed
      ownerReferences:
        - apiVersion: v1
          controller: true
          kind: Node
          name: mixed
          uid: 83654c15-12f7-41ac-b127-16da65424971
      uid: fa90a684-8021-40cb-99a6-a4876973a6d6
    status:
      conditions:
        - lastTransitionTime: 2026-12-25T13:05:58Z
          message: ''
          reason: AsExpected
          status: 'True'
          type: SysfsReadable
        - lastTransitionTime: 2026-12-25T13:05:58Z
          message: ''
          reason: AsExpected
          status: 'True'
          type: KubeletReachable
      devices:
        - allocatable: true
          function: whole
          healthy: true
          model: AD102GL [L40S]
          pciAddress: 0000:41:00.0
          resourceName: nvidia.com/L40S
          usedBy: { namespace: tenant-acme, pod: train }
        - allocatable: false
          function: whole
          healthy: false
          model: AD102GL [L40S]
          pciAddress: 0000:42:00.0
          resourceName: nvidia.com/L40S
          usedBy: { namespace: tenant-acme, pod: train }
        - { function: pf, model: 'GA102GL [A10]', pciAddress: 0000:61:00.0, vfs: 2 }
        - allocatable: true
          function: vf
          healthy: true
          model: GA102GL [A10]
          pciAddress: 0000:61:00.4
          resourceName: nvidia.com/A10-4Q
        - { function: vf, model: 'GA102GL [A10]', pciAddress: 0000:61:00.5 }
        - allocatable: true
          function: whole
          healthy: true
          model: 10de:1eb8
          pciAddress: 0000:81:00.0
          profile: GRID T4-2Q
          resourceName: nvidia.com/T4-2Q
      resourceNames: [nvidia.com/A10-4Q, nvidia.com/L40S, nvidia.com/T4-2Q]
  - apiVersion: gpu.cozystack.io/v1alpha1
    kind: GPUClass
    metadata:
      finalizers: [gpu.cozystack.io/class-protection]
      name: a10-4q
      uid: eaa95fb4-87be-4cce-abe6-412433d0e562
    spec:
      displayName: A10-4Q
      mode: passthrough
      model: A10-4Q
      onCordon: Move
      source: { devicePlugin: { resourceName: nvidia.com/A10-4Q } }
      vendor: nvidia
    status:
      conditions:
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: ''
          reason: AsExpected
          status: 'False'
          type: LostCapacity
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: ''
          reason: AsExpected
          status: 'False'
          type: ResourceNameConflict
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: ''
          reason: AsExpected
          status: 'False'
          type: ResourceNameNotPermitted
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: ''
          reason: AsExpected
          status: 'False'
          type: ResourceNotManaged
      free: 0
      maxFreePerNode: 0
  - apiVersion: gpu.cozystack.io/v1alpha1
    kind: GPUClass
    metadata:
      finalizers: [gpu.cozystack.io/class-protection]
      name: a100
      uid: 0c044841-d2d3-416f-a896-a64c7d8c4809
    spec:
      displayName: A100
      mode: passthrough
      model: A100
      onCordon: Move
      source: { devicePlugin: { resourceName: nvidia.com/A100 } }
      vendor: nvidia
    status:
      conditions:
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: ''
          reason: AsExpected
          status: 'False'
          type: LostCapacity
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: ''
          reason: AsExpected
          status: 'False'
          type: ResourceNameConflict
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: ''
          reason: AsExpected
          status: 'False'
          type: ResourceNameNotPermitted
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: ''
          reason: AsExpected
          status: 'False'
          type: ResourceNotManaged
      free: 3
      maxFreePerNode: 3
  - apiVersion: gpu.cozystack.io/v1alpha1
    kind: GPUClass
    metadata:
      finalizers: [gpu.cozystack.io/class-protection]
      name: h100
      uid: 96361ff3-c86b-4c81-bcdc-9c558bda5cef
    spec:
      displayName: H100
      mode: passthrough
      model: H100
      onCordon: Move
      source: { devicePlugin: { resourceName: nvidia.com/H100 } }
      vendor: nvidia
    status:
      conditions:
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: A node of this class is down or has lost GPUs, or a claim of it is Lost.
          reason: LostCapacity
          status: 'True'
          type: LostCapacity
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: ''
          reason: AsExpected
          status: 'False'
          type: ResourceNameConflict
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: ''
          reason: AsExpected
          status: 'False'
          type: ResourceNameNotPermitted
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: ''
          reason: AsExpected
          status: 'False'
          type: ResourceNotManaged
      free: 0
      maxFreePerNode: 0
  - apiVersion: gpu.cozystack.io/v1alpha1
    kind: GPUClass
    metadata:
      finalizers: [gpu.cozystack.io/class-protection]
      name: l40s
      uid: 35410dda-24f3-4713-aec7-6795d004d3a4
    spec:
      displayName: L40S
      mode: passthrough
      model: L40S
      onCordon: Move
      source: { devicePlugin: { resourceName: nvidia.com/L40S } }
      vendor: nvidia
    status:
      conditions:
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: ''
          reason: AsExpected
          status: 'False'
          type: LostCapacity
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: ''
          reason: AsExpected
          status: 'False'
          type: ResourceNameConflict
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: ''
          reason: AsExpected
          status: 'False'
          type: ResourceNameNotPermitted
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: ''
          reason: AsExpected
          status: 'False'
          type: ResourceNotManaged
      free: 1
      maxFreePerNode: 1
  - apiVersion: kubevirt.io/v1
    kind: VirtualMachine
    metadata:
      name: rejected
      namespace: tenant-acme
      uid: 33b5e1fb-e5df-49c7-b3a8-8c97b5c77cf1
    spec:
      runStrategy: Always
      template:
        metadata: { annotations: { gpu.cozystack.io/claims: '[{"claim":"rejected"}]' }, labels: {} }
        spec:
          domain:
            devices: { gpus: [{ deviceName: nvidia.com/A10-4Q, name: gpu-0 }] }
            resources: { requests: { memory: 2Ti } }
    status: { printableStatus: Starting, ready: false }
  - apiVersion: kubevirt.io/v1
    kind: VirtualMachine
    metadata: { name: running, namespace: tenant-acme, uid: 657aaf6f-841a-4f42-8c3b-8412dabbc291 }
    spec:
      runStrategy: Always
      template:
        metadata:
          annotations:
            gpu.cozystack.io/claims: '[{"claim":"of-vm"},{"claimTemplate":{"className":"l40s","count":1}}]'
          labels: {}
        spec:
          domain:
            devices:
              gpus:
                - { deviceName: nvidia.com/L40S, name: gpu-0 }
                - { deviceName: nvidia.com/L40S, name: gpu-1 }
                - { deviceName: nvidia.com/L40S, name: gpu-2 }
            resources: { requests: { memory: 1Gi } }
    status: { printableStatus: Running, ready: true }
  - apiVersion: kubevirt.io/v1
    kind: VirtualMachine
    metadata: { name: stopped, namespace: tenant-acme, uid: 4ccd86a1-5047-4116-9265-48227e3b50d2 }
    spec:
      runStrategy: Halted
      template:
        metadata:
          annotations: { gpu.cozystack.io/claims: '[{"claim":"first"},{"claim":"second"}]' }
          labels: {}
        spec:
          domain:
            devices:
              gpus:
                - { deviceName: nvidia.com/A100, name: gpu-0 }
                - { deviceName: nvidia.com/A100, name: gpu-1 }
                - { deviceName: nvidia.com/A100, name: gpu-2 }
            resources: { requests: { memory: 1Gi } }
    status: { printableStatus: Stopped, ready: false }
  - apiVersion: kubevirt.io/v1
    kind: VirtualMachineInstance
    metadata:
      annotations: { gpu.cozystack.io/claims: '[{"claim":"rejected"}]' }
      finalizers: [kubevirt.io/foregroundDeleteVirtualMachine]
      name: rejected
      namespace: tenant-acme
      ownerReferences:
        - apiVersion: kubevirt.io/v1
          blockOwnerDeletion: true
          controller: true
          kind: VirtualMachine
          name: rejected
          uid: 33b5e1fb-e5df-49c7-b3a8-8c97b5c77cf1
      uid: 95338c26-ce2f-4fc8-940a-4cc300b076b3
    spec:
      domain:
        devices: { gpus: [{ deviceName: nvidia.com/A10-4Q, name: gpu-0 }] }
        resources: { requests: { memory: 2Ti } }
    status: { activePods: { ca8bc393-4e82-4249-8b3a-e4122abacbc2: '' }, phase: Scheduling }
  - apiVersion: kubevirt.io/v1
    kind: VirtualMachineInstance
    metadata:
      annotations:
        gpu.cozystack.io/claims: '[{"claim":"of-vm"},{"claimTemplate":{"className":"l40s","count":1}}]'
      finalizers: [kubevirt.io/foregroundDeleteVirtualMachine]
      name: running
      namespace: tenant-acme
      ownerReferences:
        - apiVersion: kubevirt.io/v1
          blockOwnerDeletion: true
          controller: true
          kind: VirtualMachine
          name: running
          uid: 657aaf6f-841a-4f42-8c3b-8412dabbc291
      uid: 56b050b4-81ea-4b58-a0e3-04dde08b9c2c
    spec:
      domain:
        devices:
          gpus:
            - { deviceName: nvidia.com/L40S, name: gpu-0 }
            - { deviceName: nvidia.com/L40S, name: gpu-1 }
            - { deviceName: nvidia.com/L40S, name: gpu-2 }
        resources: { requests: { memory: 1Gi } }
    status:
      activePods: { af51cbc8-fc11-4a03-9a52-7f513abf1ab3: n1 }
      nodeName: n1
      phase: Running
  - apiVersion: v1
    kind: Pod
    metadata:
      name: consumer
      namespace: tenant-acme
      uid: 6eb063b8-d681-476c-b389-a239471ad7c4
      annotations:
        gpu.cozystack.io/bound-by: gpu-ledger
        gpu.cozystack.io/claims: '[{"claim":"of-pod"}]'
    spec:
      containers:
        - name: main
          image: example
          resources: { limits: { nvidia.com/L40S: '1' }, requests: { nvidia.com/L40S: '1' } }
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      nodeName: n1
      schedulerName: default-scheduler
    status:
      phase: Running
      conditions:
        - { type: PodScheduled, status: 'True', lastTransitionTime: 2026-12-25T13:05:59Z }
        - { type: Ready, status: 'True', lastTransitionTime: 2026-12-25T13:05:59Z }
      startTime: 2026-12-25T13:05:59Z
      qosClass: BestEffort
  - apiVersion: v1
    kind: Pod
    metadata:
      name: raw
      namespace: tenant-acme
      uid: 3fcba1e0-b211-41ee-99a2-1eb3fa00fa78
      annotations: { gpu.cozystack.io/bound-by: gpu-ledger }
    spec:
      containers:
        - name: main
          image: example
          resources: { limits: { nvidia.com/L40S: '1' }, requests: { nvidia.com/L40S: '1' } }
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      nodeName: n1
      schedulerName: default-scheduler
    status:
      phase: Running
      conditions:
        - { type: PodScheduled, status: 'True', lastTransitionTime: 2026-12-25T13:05:59Z }
        - { type: Ready, status: 'True', lastTransitionTime: 2026-12-25T13:05:59Z }
      startTime: 2026-12-25T13:05:59Z
      qosClass: BestEffort
  - apiVersion: v1
    kind: Pod
    metadata:
      name: virt-launcher-rejected-1fd6d
      namespace: tenant-acme
      uid: ca8bc393-4e82-4249-8b3a-e4122abacbc2
      labels:
        kubevirt.io: virt-launcher
        kubevirt.io/created-by: 95338c26-ce2f-4fc8-940a-4cc300b076b3
      annotations: { gpu.cozystack.io/claims: '[{"claim":"rejected"}]', kubevirt.io/domain: rejected }
      ownerReferences:
        - apiVersion: kubevirt.io/v1
          kind: VirtualMachineInstance
          name: rejected
          uid: 95338c26-ce2f-4fc8-940a-4cc300b076b3
          controller: true
          blockOwnerDeletion: true
    spec:
      containers:
        - name: compute
          image: virt-launcher:example
          resources:
            limits: { nvidia.com/A10-4Q: '1' }
            requests: { cpu: 100m, memory: 2Ti, nvidia.com/A10-4Q: '1' }
      restartPolicy: Never
      terminationGracePeriodSeconds: 60
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  [{ key: node-labeller.kubevirt.io/obsolete-host-model, operator: DoesNotExist }]
      schedulerName: default-scheduler
      schedulingGates: [{ name: gpu.cozystack.io/claims }]
    status:
      phase: Pending
      conditions:
        - type: PodScheduled
          status: 'False'
          lastTransitionTime: 2026-12-25T13:06:00Z
          reason: SchedulingGated
          message: Scheduling is blocked due to non-empty scheduling gates
        - { type: kubevirt.io/virtual-machine-unpaused, status: 'True', lastTransitionTime: null }
      qosClass: Burstable
  - apiVersion: v1
    kind: Pod
    metadata:
      name: virt-launcher-running-2768d
      namespace: tenant-acme
      uid: af51cbc8-fc11-4a03-9a52-7f513abf1ab3
      labels:
        kubevirt.io: virt-launcher
        kubevirt.io/created-by: 56b050b4-81ea-4b58-a0e3-04dde08b9c2c
      annotations:
        gpu.cozystack.io/bound-by: gpu-ledger
        gpu.cozystack.io/claims: '[{"claim":"of-vm"},{"claimTemplate":{"className":"l40s","count":1}}]'
        kubevirt.io/domain: running
      ownerReferences:
        - apiVersion: kubevirt.io/v1
          kind: VirtualMachineInstance
          name: running
          uid: 56b050b4-81ea-4b58-a0e3-04dde08b9c2c
          controller: true
          blockOwnerDeletion: true
    spec:
      containers:
        - name: compute
          image: virt-launcher:example
          resources:
            limits: { nvidia.com/L40S: '3' }
            requests: { cpu: 100m, memory: 1Gi, nvidia.com/L40S: '3' }
      restartPolicy: Never
      terminationGracePeriodSeconds: 60
      nodeName: n1
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  [{ key: node-labeller.kubevirt.io/obsolete-host-model, operator: DoesNotExist }]
      schedulerName: default-scheduler
    status:
      phase: Running
      conditions:
        - { type: kubevirt.io/virtual-machine-unpaused, status: 'True', lastTransitionTime: null }
        - { type: PodScheduled, status: 'True', lastTransitionTime: 2026-12-25T13:05:59Z }
        - { type: Ready, status: 'True', lastTransitionTime: 2026-12-25T13:05:59Z }
      startTime: 2026-12-25T13:05:59Z
      qosClass: Burstable
  - apiVersion: v1
    kind: Pod
    metadata: { name: waiting, namespace: tenant-acme, uid: 5b9137ab-5740-490a-ad97-871562840168 }
    spec:
      containers:
        - name: main
          image: example
          resources: { limits: { nvidia.com/L40S: '8' }, requests: { nvidia.com/L40S: '8' } }
      restartPolicy: Always
      terminationGracePeriodSeconds: 30
      schedulerName: default-scheduler
    status:
      phase: Pending
      conditions:
        - type: PodScheduled
          observedGeneration: 1
          status: 'False'
          lastTransitionTime: 2026-12-25T13:05:59Z
          reason: Unschedulable
          message:
            '0/4 nodes are available: 4 Insufficient nvidia.com/L40S. no new claims to deallocate, preemption:
            0/4 nodes are available: 1 No preemption victims found for incoming pod, 3 Preemption is not
            helpful for scheduling.'
      qosClass: BestEffort
  - apiVersion: gpu.cozystack.io/v1alpha1
    kind: GPUClaim
    metadata:
      finalizers: [gpu.cozystack.io/claim-protection]
      name: first
      namespace: tenant-acme
      uid: 0898e04c-3bdd-4855-b04e-225336545b77
    spec: { className: a100, count: 1 }
    status:
      boundAt: 2026-12-25T13:05:59Z
      conditions:
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: It holds 1 a100 on from.
          reason: Bound
          status: 'True'
          type: Ready
      move:
        members:
          - { from: from, name: first, uid: 0898e04c-3bdd-4855-b04e-225336545b77 }
          - { from: from, name: second, uid: 8012fae0-9c80-4f56-a919-ba92a6ec848c }
        nodeName: to
      nodeName: from
      phase: Bound
  - apiVersion: gpu.cozystack.io/v1alpha1
    kind: GPUClaim
    metadata:
      finalizers: [gpu.cozystack.io/claim-protection]
      name: idle
      namespace: tenant-acme
      uid: 9302de89-f98a-4d9b-80b7-0d256faebd46
    spec: { className: l40s, count: 2 }
    status:
      boundAt: 2026-12-25T13:05:59Z
      conditions:
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: It holds 2 l40s on n1.
          reason: Bound
          status: 'True'
          type: Ready
      nodeName: n1
      phase: Bound
  - apiVersion: gpu.cozystack.io/v1alpha1
    kind: GPUClaim
    metadata:
      finalizers: [gpu.cozystack.io/claim-protection]
      name: lost
      namespace: tenant-acme
      uid: 28a24719-2ef4-4481-b617-0555a4cf1956
    spec: { className: h100, count: 3 }
    status:
      boundAt: 2026-12-25T13:05:59Z
      conditions:
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: Its node gone cannot serve it.
          reason: Lost
          status: 'False'
          type: Ready
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: 'No eligible node has room for 3 nvidia.com/H100: GPUClaim lost (Lost).'
          reason: Capacity
          status: 'True'
          type: Waiting
      nodeName: gone
      phase: Lost
  - apiVersion: gpu.cozystack.io/v1alpha1
    kind: GPUClaim
    metadata:
      finalizers: [gpu.cozystack.io/claim-protection]
      name: of-pod
      namespace: tenant-acme
      uid: 97a9df74-b771-41e0-addb-f65b0ecd90b6
    spec: { className: l40s, count: 1 }
    status:
      attachedTo:
        pod: consumer
        podUID: 6eb063b8-d681-476c-b389-a239471ad7c4
        uid: 6eb063b8-d681-476c-b389-a239471ad7c4
      boundAt: 2026-12-25T13:05:59Z
      conditions:
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: It holds 1 l40s on n1.
          reason: Attached
          status: 'True'
          type: Ready
      nodeName: n1
      phase: Attached
  - apiVersion: gpu.cozystack.io/v1alpha1
    kind: GPUClaim
    metadata:
      finalizers: [gpu.cozystack.io/claim-protection]
      name: of-vm
      namespace: tenant-acme
      uid: 1c421c34-077a-4d3b-acc8-9e43a14a9e4b
    spec: { className: l40s, count: 2 }
    status:
      attachedTo:
        podUID: af51cbc8-fc11-4a03-9a52-7f513abf1ab3
        uid: 56b050b4-81ea-4b58-a0e3-04dde08b9c2c
        vmi: running
      boundAt: 2026-12-25T13:05:59Z
      conditions:
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: It holds 2 l40s on n1.
          reason: Attached
          status: 'True'
          type: Ready
      nodeName: n1
      phase: Attached
  - apiVersion: gpu.cozystack.io/v1alpha1
    kind: GPUClaim
    metadata: { name: pending, namespace: tenant-acme, uid: de2cbd8b-324a-42b3-9338-857140d91ae0 }
    spec: { className: a100, count: 4 }
    status:
      conditions:
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: It holds no GPUs yet.
          reason: Pending
          status: 'False'
          type: Ready
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: 'No eligible node has room for 4 nvidia.com/A100: GPUClaim pending (Pending).'
          reason: Capacity
          status: 'True'
          type: Waiting
      phase: Pending
  - apiVersion: gpu.cozystack.io/v1alpha1
    kind: GPUClaim
    metadata:
      finalizers: [gpu.cozystack.io/claim-protection]
      name: rejected
      namespace: tenant-acme
      uid: 45d2b369-b1f0-4227-aea3-d1efaafcd2f5
    spec: { className: a10-4q, count: 1 }
    status:
      attachedTo:
        podUID: ca8bc393-4e82-4249-8b3a-e4122abacbc2
        uid: 95338c26-ce2f-4fc8-940a-4cc300b076b3
        vmi: rejected
      boundAt: 2026-12-25T13:05:59Z
      conditions:
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: It holds 1 a10-4q on mixed.
          reason: Attached
          status: 'True'
          type: Ready
        - lastTransitionTime: 2026-12-25T13:06:00Z
          message:
            'Every node with room has refused the pod lately (see status.rejectedNodes): GPUClaim rejected
            (Attached, mixed).'
          reason: NodeRejected
          status: 'True'
          type: Waiting
      nodeName: mixed
      phase: Attached
      rejectedNodes:
        - nodeName: mixed
          nodeState: d9b8c991ad41
          reason:
            "0/4 nodes are available: 1 Insufficient memory, 3 node(s) didn't satisfy plugin(s) [NodeAffinity]. no
            new claims to deallocate, preemption: 0/4 nodes are available: 4 Preemption is not helpful for
            scheduling."
          until: 2026-12-25T13:16:01Z
  - apiVersion: gpu.cozystack.io/v1alpha1
    kind: GPUClaim
    metadata:
      finalizers: [gpu.cozystack.io/claim-protection]
      labels: { gpu.cozystack.io/template-claim: 'true', velero.io/exclude-from-backup: 'true' }
      name: running-gpu-1
      namespace: tenant-acme
      ownerReferences:
        - apiVersion: kubevirt.io/v1
          controller: true
          kind: VirtualMachineInstance
          name: running
          uid: 56b050b4-81ea-4b58-a0e3-04dde08b9c2c
      uid: 29fb023b-2617-40f4-b253-c9ed2ec2217e
    spec: { className: l40s, count: 1 }
    status:
      attachedTo:
        podUID: af51cbc8-fc11-4a03-9a52-7f513abf1ab3
        uid: 56b050b4-81ea-4b58-a0e3-04dde08b9c2c
        vmi: running
      boundAt: 2026-12-25T13:05:59Z
      conditions:
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: It holds 1 l40s on n1.
          reason: Attached
          status: 'True'
          type: Ready
      nodeName: n1
      phase: Attached
  - apiVersion: gpu.cozystack.io/v1alpha1
    kind: GPUClaim
    metadata:
      finalizers: [gpu.cozystack.io/claim-protection]
      name: second
      namespace: tenant-acme
      uid: 8012fae0-9c80-4f56-a919-ba92a6ec848c
    spec: { className: a100, count: 2 }
    status:
      boundAt: 2026-12-25T13:06:00Z
      conditions:
        - lastTransitionTime: 2026-12-25T13:05:59Z
          message: It holds 2 a100 on to.
          reason: Bound
          status: 'True'
          type: Ready
      nodeName: to
      phase: Bound
  - apiVersion: cozystack.io/v1alpha1
    kind: Workload
    metadata:
      name: gpu-first
      namespace: tenant-acme
      ownerReferences:
        - apiVersion: gpu.cozystack.io/v1alpha1
          controller: true
          kind: GPUClaim
          name: first
          uid: 0898e04c-3bdd-4855-b04e-225336545b77
      uid: 79ae0f4e-d349-45a1-89cb-2fb706c317b7
    status: { kind: gpu-claim, operational: true, resources: { gpu.cozystack.io/a100: '1' } }
  - apiVersion: cozystack.io/v1alpha1
    kind: Workload
    metadata:
      name: gpu-idle
      namespace: tenant-acme
      ownerReferences:
        - apiVersion: gpu.cozystack.io/v1alpha1
          controller: true
          kind: GPUClaim
          name: idle
          uid: 9302de89-f98a-4d9b-80b7-0d256faebd46
      uid: 10ee65b1-d447-4208-b326-495620d5bdcc
    status: { kind: gpu-claim, operational: true, resources: { gpu.cozystack.io/l40s: '2' } }
  - apiVersion: cozystack.io/v1alpha1
    kind: Workload
    metadata:
      name: gpu-of-pod
      namespace: tenant-acme
      ownerReferences:
        - apiVersion: gpu.cozystack.io/v1alpha1
          controller: true
          kind: GPUClaim
          name: of-pod
          uid: 97a9df74-b771-41e0-addb-f65b0ecd90b6
      uid: 52c541b9-1326-406a-9ae9-fd91cca43450
    status: { kind: gpu-claim, operational: true, resources: { gpu.cozystack.io/l40s: '1' } }
  - apiVersion: cozystack.io/v1alpha1
    kind: Workload
    metadata:
      name: gpu-of-vm
      namespace: tenant-acme
      ownerReferences:
        - apiVersion: gpu.cozystack.io/v1alpha1
          controller: true
          kind: GPUClaim
          name: of-vm
          uid: 1c421c34-077a-4d3b-acc8-9e43a14a9e4b
      uid: cb1e8deb-e216-4a23-a384-166b1daab7b9
    status: { kind: gpu-claim, operational: true, resources: { gpu.cozystack.io/l40s: '2' } }
  - apiVersion: cozystack.io/v1alpha1
    kind: Workload
    metadata:
      name: gpu-rejected
      namespace: tenant-acme
      ownerReferences:
        - apiVersion: gpu.cozystack.io/v1alpha1
          controller: true
          kind: GPUClaim
          name: rejected
          uid: 45d2b369-b1f0-4227-aea3-d1efaafcd2f5
      uid: 1dda7d59-f81e-4ce7-bc20-b3c80adb4582
    status: { kind: gpu-claim, operational: true, resources: { gpu.cozystack.io/a10-4q: '1' } }
  - apiVersion: cozystack.io/v1alpha1
    kind: Workload
    metadata:
      name: gpu-running-gpu-1
      namespace: tenant-acme
      ownerReferences:
        - apiVersion: gpu.cozystack.io/v1alpha1
          controller: true
          kind: GPUClaim
          name: running-gpu-1
          uid: 29fb023b-2617-40f4-b253-c9ed2ec2217e
      uid: be484735-0554-4409-8975-3776df21ed05
    status: { kind: gpu-claim, operational: true, resources: { gpu.cozystack.io/l40s: '1' } }
  - apiVersion: cozystack.io/v1alpha1
    kind: Workload
    metadata:
      name: gpu-second
      namespace: tenant-acme
      ownerReferences:
        - apiVersion: gpu.cozystack.io/v1alpha1
          controller: true
          kind: GPUClaim
          name: second
          uid: 8012fae0-9c80-4f56-a919-ba92a6ec848c
      uid: 5da3f4b9-108a-4bf8-9c6d-692ca73b9c5f
    status: { kind: gpu-claim, operational: true, resources: { gpu.cozystack.io/a100: '2' } }
