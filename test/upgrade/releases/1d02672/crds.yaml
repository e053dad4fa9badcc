# Captured from release 1d02672 by capture.ts. Do not edit.

GPUClaim/v1alpha1 .: apiVersion:string kind:string metadata:object spec:object status:object
GPUClaim/v1alpha1 .spec: className:string count:integer
GPUClaim/v1alpha1 .status: phase:string phase=Pending phase=Bound phase=Attached phase=Lost nodeName:string
  attachedTo:object boundAt:string move:object rejectedNodes:array conditions:array
GPUClaim/v1alpha1 .status.attachedTo: vmi:string pod:string uid:string podUID:string
GPUClaim/v1alpha1 .status.move: nodeName:string members:array
GPUClaim/v1alpha1 .status.move.members[]: name:string uid:string from:string
GPUClaim/v1alpha1 .status.rejectedNodes[]: nodeName:string reason:string until:string nodeState:string
GPUClaim/v1alpha1 .status.conditions[]: type:string status:string status=True status=False status=Unknown
  reason:string message:string lastTransitionTime:string observedGeneration:integer
GPUClass/v1alpha1 .: apiVersion:string kind:string metadata:object spec:object status:object
GPUClass/v1alpha1 .metadata: name:string
GPUClass/v1alpha1 .spec: vendor:string model:string displayName:string mode:string mode=passthrough mode=vgpu
  profile:string memory:any maxCount:integer onCordon:string onCordon=Move onCordon=Stay nodeSelector:object
  tolerations:array source:object
GPUClass/v1alpha1 .spec.tolerations[]: key:string operator:string operator= operator=Equal operator=Exists
  value:string effect:string effect= effect=NoSchedule effect=PreferNoSchedule effect=NoExecute
  tolerationSeconds:integer
GPUClass/v1alpha1 .spec.source: devicePlugin:object
GPUClass/v1alpha1 .spec.source.devicePlugin: resourceName:string
GPUClass/v1alpha1 .status: free:integer maxFreePerNode:integer conditions:array
GPUClass/v1alpha1 .status.conditions[]: type:string status:string status=True status=False status=Unknown
  reason:string message:string lastTransitionTime:string observedGeneration:integer
GPUNode/v1alpha1 .: apiVersion:string kind:string metadata:object status:object
GPUNode/v1alpha1 .status: resourceNames:array devices:array conditions:array
GPUNode/v1alpha1 .status.devices[]: pciAddress:string function:string function=whole function=pf function=vf
  model:string vfs:integer profile:string resourceName:string healthy:boolean allocatable:boolean
  usedBy:object
GPUNode/v1alpha1 .status.devices[].usedBy: namespace:string pod:string
GPUNode/v1alpha1 .status.conditions[]: type:string status:string status=True status=False status=Unknown
  reason:string message:string lastTransitionTime:string observedGeneration:integer
WorkloadMonitor/v1alpha1 .: apiVersion:string kind:string metadata:object spec:object status:object
WorkloadMonitor/v1alpha1 .spec: selector:object kind:string type:string version:string minReplicas:integer replicas:integer
WorkloadMonitor/v1alpha1 .status: observedReplicas:integer availableReplicas:integer operational:boolean message:string
Workload/v1alpha1 .: apiVersion:string kind:string metadata:object status:object
Workload/v1alpha1 .status: kind:string type:string resources:object operational:boolean
