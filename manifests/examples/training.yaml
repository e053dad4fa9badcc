# Training on two nodes of one rack. The group holds its 16 GPUs from one run of the Job to the next.
# Put in your nodes' rack label, and raise the budget of 2-tenant.yaml to 16.
apiVersion: gpu.cozystack.io/v1alpha1
kind: GPUClaimGroup
metadata:
  name: pretrain
  namespace: tenant-acme
spec:
  className: l40s
  count: 8
  replicas: 2
  topologyKey: example.com/rack
---
# It gives the pods the names pretrain-0.pretrain and pretrain-1.pretrain.
apiVersion: v1
kind: Service
metadata:
  name: pretrain
  namespace: tenant-acme
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    batch.kubernetes.io/job-name: pretrain
---
apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
  namespace: tenant-acme
spec:
  completionMode: Indexed
  # Both are the group's replicas, as is --nnodes.
  completions: 2
  parallelism: 2
  # A claim serves one pod at a time.
  podReplacementPolicy: Failed
  template:
    metadata:
      annotations:
        # The pod with index 0 gets the claim pretrain-0, and so on.
        gpu.cozystack.io/claims: '[{"claimPerReplica":"pretrain"}]'
    spec:
      subdomain: pretrain
      restartPolicy: Never
      containers:
        - name: main
          # Your image, with PyTorch and train.py.
          image: example.com/trainer:1
          command:
            - torchrun
            - --nnodes=2
            - --nproc-per-node=8
            - --node-rank=$(JOB_COMPLETION_INDEX)
            - --master-addr=pretrain-0.pretrain
            - --master-port=29500
            - train.py
          resources:
            limits:
              nvidia.com/L40S: 8
          volumeMounts:
            - { name: shm, mountPath: /dev/shm }
      volumes:
        - name: shm
          emptyDir: { medium: Memory }
