# Captured from release 1d02672 by capture.ts. Do not edit.

http GET /healthz: status=200
http GET /readyz: status=200
http GET /metrics: status=200
gpu_ledger_leader: gauge
gpu_ledger_ready: gauge
gpu_ledger_mass_failure: gauge
gpu_ledger_drift_total: counter
gpu_ledger_recounts_total: counter
gpu_ledger_overbooked_nodes: gauge
gpu_ledger_failed_cards: gauge
gpu_ledger_watch_staleness_seconds: gauge kind=GPUClass kind=Node kind=GPUClaim kind=Pod kind=Namespace
  kind=ResourceQuota kind=PersistentVolumeClaim kind=PersistentVolume kind=GPUNode kind=VirtualMachineInstance
  kind=VirtualMachine kind=KubeVirt kind=HelmRelease
gpu_ledger_units: gauge class state=in_use state=idle state=raw state=reserved state=free state=unavailable state=overbooked
gpu_ledger_largest_order_units: gauge class
gpu_ledger_claims: gauge phase=Pending phase=Bound phase=Attached phase=Lost
gpu_ledger_waiting: gauge reason=Capacity reason=Budget reason=RawKey reason=BudgetsUnavailable
  reason=NotEntitled reason=ClassNotFound reason=ClassDeleted reason=ResourceNotManaged reason=MaxCount
  reason=Cordoned reason=ClaimMissing reason=ClaimInUse reason=NameTaken reason=NodeRejected
  reason=NodeAffinity reason=NamespaceDeleted reason=NotAdoptable reason=InvalidClaims reason=Scheduler
gpu_ledger_longest_wait_seconds: gauge reason=Capacity reason=Budget reason=RawKey reason=BudgetsUnavailable
  reason=NotEntitled reason=ClassNotFound reason=ClassDeleted reason=ResourceNotManaged reason=MaxCount
  reason=Cordoned reason=ClaimMissing reason=ClaimInUse reason=NameTaken reason=NodeRejected
  reason=NodeAffinity reason=NamespaceDeleted reason=NotAdoptable reason=InvalidClaims reason=Scheduler
gpu_ledger_held_gpu_seconds_total: counter namespace class
gpu_ledger_idle_gpu_seconds_total: counter namespace class
gpu_ledger_build_info: gauge version mode=enforce
gpu_ledger_verb_duration_seconds: histogram le=0.000125 verb=filter le=0.00025 le=0.0005 le=0.001 le=0.002
  le=0.004 le=0.008 le=0.016 le=0.032 le=0.064 le=0.128 le=0.256 le=0.512 le=1.024 le=2.048 le=4.096 le=8.192
  le=+Inf verb=prioritize verb=preempt verb=bind
gpu_ledger_time_to_bind_seconds: histogram le=1 object=claim le=2 le=5 le=10 le=30 le=60 le=300 le=1800 le=7200 le=+Inf object=pod
gpu_ledger_binds_total: counter result=bound result=refused
gpu_ledger_moves_total: counter
gpu_ledger_would_refuse_total: counter
http GET /absent: status=404
http GET /absent 404 .: Error:string
http GET /: status=302
http GET /ledger: status=200
http GET /ledger 200 .: leader:boolean ready:boolean mode:string time:string notices:list classes:list
  nodes:list claims:list rawPods:list tenants:list waiting:list decisions:list totals:object
http GET /ledger 200 .notices[]: severity:string message:string
http GET /ledger 200 .classes[]: name:string displayName:string mode:string resourceName:string nodes:number
  allocatable:number units:object largestOrder:number problems:list problems:string[]
http GET /ledger 200 .classes[].units: inUse:number idle:number raw:number reserved:number free:number unavailable:number overbooked:number
http GET /ledger 200 .nodes[]: name:string resources:object idle:object classes:list classes:string[]
  open:list open:string[] flags:list flags:string[] cards:list
http GET /ledger 200 .nodes[].resources: '*:object'
http GET /ledger 200 .nodes[].resources.*: allocatable:number held:number raw:number reserved:number free:number
http GET /ledger 200 .nodes[].idle: '*:number'
http GET /ledger 200 .nodes[].cards[]: allocatable:boolean function:string healthy:boolean model:string
  pciAddress:string resourceName:string usedBy:object vfs:number profile:string
http GET /ledger 200 .nodes[].cards[].usedBy: namespace:string pod:string
http GET /ledger 200 .claims[]: namespace:string name:string className:string count:number phase:string
  nodeName:string createdAt:string attachedTo:string
http GET /ledger 200 .rawPods[]: namespace:string name:string nodeName:string resourceName:string count:number
http GET /ledger 200 .tenants[]: namespace:string inUse:number idle:number lost:number raw:number pending:number budgets:list
http GET /ledger 200 .tenants[].budgets[]: source:string key:string used:number limit:number
http GET /ledger 200 .waiting[]: namespace:string object:string since:string reason:string message:string
http GET /ledger 200 .decisions[]: time:string action:string namespace:string object:string nodeName:string message:string
http GET /ledger 200 .totals: nodes:number claims:number rawPods:number tenants:number waiting:number
http GET /ledger/: status=302
http GET /ledger?node=n1&class=l40s&namespace=tenant-acme&flagged=false&limit=1&offset=0: status=200
http GET /ledger?limit=x: status=400
http GET /ledger 400 .: Error:string
http GET /explain?namespace=tenant-acme&object=claim/idle: status=200
http GET /explain 200 .: object:string namespace:string verdict:string message:string nodeName:string
  claims:list nodes:list budgets:list advice:list reason:string advice:string[] scheduler:string node:string
  safe:boolean rows:list
http GET /explain 200 .claims[]: namespace:string name:string className:string count:number phase:string
  nodeName:string createdAt:string attachedTo:string
http GET /explain?namespace=tenant-acme&object=claim/pending: status=200
http GET /explain 200 .nodes[]: reason:string meaning:string count:number nodes:list nodes:string[] mostFree:object
http GET /explain 200 .nodes[].mostFree: '*:number'
http GET /explain 200 .budgets[]: source:string key:string used:number limit:number
http GET /explain?namespace=tenant-acme&object=claim/lost: status=200
http GET /explain?namespace=tenant-acme&object=vm/running: status=200
http GET /explain?namespace=tenant-acme&object=vmi/rejected: status=200
http GET /explain?namespace=tenant-acme&object=pod/waiting: status=200
http GET /explain?namespace=tenant-acme&class=l40s&count=1: status=200
http GET /explain?namespace=tenant-acme&object=claim/absent: status=404
http GET /explain 404 .: Error:string
http GET /explain?object=node/n1: status=200
http GET /explain 200 .rows[]: namespace:string object:string count:number fate:string why:string usedBy:string to:string
http GET /explain?object=node/to: status=200
http GET /explain: status=400
http GET /explain 400 .: Error:string
http GET /filter: status=405
http GET /filter 405 .: Error:string
http POST /filter {}: status=400
http POST /filter 400 .: Error:string
http POST /filter: status=200
http POST /filter 200 .: NodeNames:list FailedNodes:object FailedAndUnresolvableNodes:object Error:string
http POST /filter 200 .FailedAndUnresolvableNodes: n1:string
http POST /prioritize: status=200
http POST /preempt: status=200
http POST /preempt 200 .: NodeNameToMetaVictims:object
http POST /bind: status=200
http POST /bind 200 .: Error:string
https GET /readyz: status=200
https GET /ledger: status=401
https GET /ledger 401 .: Error:string
https POST /filter {}: status=401
https POST /filter 401 .: Error:string
https POST /admission/pods: status=200
https POST /admission/pods 200 .: apiVersion:string kind:string response:object
https POST /admission/pods 200 .response: uid:string allowed:boolean warnings:list
https POST /admission/pods {}: status=400
https POST /admission/pods 400 .: error:string
https POST /admission/vmis: status=200
https POST /admission/vmis 200 .: apiVersion:string kind:string response:object
https POST /admission/vmis 200 .response: uid:string allowed:boolean warnings:list patchType:string patch:string
https POST /admission/claims: status=200
https POST /admission/claims 200 .: apiVersion:string kind:string response:object
https POST /admission/claims 200 .response: uid:string allowed:boolean warnings:list warnings:string[]
agent GET /healthz: status=200
agent GET /readyz: status=200
agent GET /metrics: status=200
gpu_ledger_resourceslice_writes_total: counter verb=create verb=update verb=delete
gpu_ledger_agent_devices: gauge health=healthy health=unhealthy health=unknown
gpu_ledger_agent_source_up: gauge source=sysfs source=kubelet
agent GET /absent: status=404
status -o json .: leader:boolean ready:boolean mode:string time:string notices:list classes:list nodes:list
  claims:list rawPods:list tenants:list waiting:list decisions:list totals:object
status -o json .notices[]: severity:string message:string
status -o json .classes[]: name:string displayName:string mode:string resourceName:string nodes:number
  allocatable:number units:object largestOrder:number problems:list problems:string[]
status -o json .classes[].units: inUse:number idle:number raw:number reserved:number free:number unavailable:number overbooked:number
status -o json .nodes[]: name:string resources:object idle:object classes:list classes:string[] open:list
  open:string[] flags:list flags:string[] cards:list
status -o json .nodes[].resources: '*:object'
status -o json .nodes[].resources.*: allocatable:number held:number raw:number reserved:number free:number
status -o json .nodes[].idle: '*:number'
status -o json .nodes[].cards[]: allocatable:boolean function:string healthy:boolean model:string
  pciAddress:string resourceName:string usedBy:object vfs:number profile:string
status -o json .nodes[].cards[].usedBy: namespace:string pod:string
status -o json .claims[]: namespace:string name:string className:string count:number phase:string
  nodeName:string createdAt:string attachedTo:string
status -o json .rawPods[]: namespace:string name:string nodeName:string resourceName:string count:number
status -o json .tenants[]: namespace:string inUse:number idle:number lost:number raw:number pending:number budgets:list
status -o json .tenants[].budgets[]: source:string key:string used:number limit:number
status -o json .waiting[]: namespace:string object:string since:string reason:string message:string
status -o json .totals: nodes:number claims:number rawPods:number tenants:number waiting:number
doctor -o json []: check:string status:string message:string fix:string
explain -o json .: object:string namespace:string verdict:string message:string nodeName:string claims:list
  nodes:list budgets:list advice:list scheduler:string reason:string advice:string[] node:string safe:boolean
  rows:list
explain -o json .claims[]: namespace:string name:string className:string count:number phase:string
  nodeName:string attachedTo:string createdAt:string
explain -o json .nodes[]: reason:string meaning:string count:number nodes:list nodes:string[] mostFree:object
explain -o json .nodes[].mostFree: '*:number'
explain -o json .budgets[]: source:string key:string used:number limit:number
explain -o json .rows[]: namespace:string object:string count:number fate:string why:string usedBy:string to:string
