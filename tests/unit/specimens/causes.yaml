# Causes that need a cloud, a controller or a fault that the suite's clusters do not have.
# The messages follow the format strings of each component, and the expected answers are model-labelled.
# Each is judged at 2026-06-01T12:00:00Z with the default grace.
- name: kueue-quota-in-use-by-nobody-that-was-read
  expect: [unknown, WORKLOAD_QUEUED, WaitingInQueue]
  objects:
    - &queued_job
      apiVersion: batch/v1
      kind: Job
      metadata:
        {name: train, uid: j1, creationTimestamp: 2026-05-30T09:00:00Z, labels: {kueue.x-k8s.io/queue-name: gpus}}
      spec: {suspend: true}
    - &entry
      apiVersion: kueue.x-k8s.io/v1beta1
      kind: Workload
      metadata: {name: job-train-1a2b3, labels: {kueue.x-k8s.io/job-uid: j1}}
      status:
        conditions:
          - type: QuotaReserved
            status: "False"
            reason: Pending
            message: >-
              couldn't assign flavors to pod set main: insufficient unused quota for nvidia.com/gpu in
              flavor a100, 2 more needed
- name: kueue-queue-too-small
  expect: [stuck, WORKLOAD_QUEUED, QueueCannotAdmit]
  objects:
    - *queued_job
    - <<: *entry
      status:
        conditions:
          - type: QuotaReserved
            status: "False"
            reason: Pending
            message: >-
              couldn't assign flavors to pod set main: insufficient quota for cpu in flavor default,
              request > maximum capacity (64 > 16)
- name: kueue-queue-missing
  expect: [stuck, WORKLOAD_QUEUED, QueueCannotAdmit]
  objects:
    - *queued_job
    - <<: *entry
      status:
        conditions:
          - {type: QuotaReserved, status: "False", reason: Inadmissible, message: LocalQueue gpus doesn't exist}
- name: kueue-quota-held-by-a-stuck-pod
  expect: [stuck, WORKLOAD_QUEUED, QueueHeldByStuckWork]
  objects:
    - *queued_job
    - *entry
    - &holder
      apiVersion: v1
      kind: Pod
      metadata: {name: holder, creationTimestamp: 2026-05-30T08:00:00Z, deletionTimestamp: 2026-05-30T09:00:00Z}
      spec: {nodeName: n1}
      status: {phase: Running, containerStatuses: [{name: main, state: {running: {}}}]}
    - &holder_entry
      apiVersion: kueue.x-k8s.io/v1beta1
      kind: Workload
      metadata: {name: pod-holder, ownerReferences: [{apiVersion: v1, kind: Pod, name: holder}]}
      status:
        admission:
          clusterQueue: shared
          podSetAssignments: [{name: main, flavors: {nvidia.com/gpu: a100}, resourceUsage: {nvidia.com/gpu: "2"}}]
        conditions: [{type: Admitted, status: "True"}]
- name: kueue-quota-held-by-a-service
  expect: [stuck, WORKLOAD_QUEUED, QueueHeldByServices]
  objects:
    - *queued_job
    - *entry
    - <<: *holder
      metadata: {name: holder, creationTimestamp: 2026-05-30T08:00:00Z}
    - *holder_entry
- name: kueue-head-of-a-strict-queue-is-too-large
  expect: [stuck, WORKLOAD_QUEUED, QueueBlocked]
  objects:
    - *queued_job
    - <<: *entry
      spec: {queueName: gpus}
      status: {}
    - <<: *entry
      metadata: {name: giant}
      spec: {queueName: gpus, priority: 1}
      status: {conditions: [{type: QuotaReserved, status: "False", reason: ExceedsMaxQuota}]}
    - {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: gpus}, spec: {clusterQueue: shared}}
    - apiVersion: kueue.x-k8s.io/v1beta2
      kind: ClusterQueue
      metadata: {name: shared}
      spec: {queueingStrategy: StrictFIFO}
- name: kueue-check-rejected
  expect: [stuck, WORKLOAD_QUEUED, Deactivated]
  objects:
    - *queued_job
    - <<: *entry
      spec: {active: false}
      status: {conditions: [{type: Evicted, status: "True", reason: DeactivatedDueToAdmissionCheck}]}
- name: kueue-backing-off
  expect: [wait, WORKLOAD_QUEUED, Requeued]
  objects:
    - *queued_job
    - <<: *entry
      status:
        requeueState: {count: 1, requeueAt: 2026-06-01T12:00:30Z}
        conditions:
          - {type: Evicted, status: "True", reason: PodsReadyTimeout, lastTransitionTime: 2026-06-01T11:59:30Z}
- name: kueue-check-pending
  expect: [wait, WORKLOAD_QUEUED, AdmissionCheckPending]
  objects:
    - *queued_job
    - <<: *entry
      status:
        admissionChecks: [{name: provisioning, state: Pending}]
        conditions: [{type: QuotaReserved, status: "True", lastTransitionTime: 2026-06-01T11:50:00Z}]
- name: kueue-admitted-and-still-suspended
  expect: [stuck, WORKLOAD_QUEUED, AdmittedNotReleased]
  objects:
    - *queued_job
    - <<: *entry
      status: {conditions: [{type: Admitted, status: "True", lastTransitionTime: 2026-06-01T11:50:00Z}]}
- name: gang-short-of-members
  expect: [stuck, WORKLOAD_QUEUED, GangIncomplete]
  objects:
    - &member
      apiVersion: v1
      kind: Pod
      metadata: {name: rank-0, creationTimestamp: 2026-06-01T11:00:00Z}
      spec: {schedulingGroup: {podGroupName: ranks}, containers: [{name: main, resources: {requests: {cpu: "3"}}}]}
    - &group
      apiVersion: scheduling.k8s.io/v1beta1
      kind: PodGroup
      metadata: {name: ranks}
      spec: {schedulingPolicy: {gang: {minCount: 2}}}
- name: gang-larger-than-the-cluster
  expect: [stuck, WORKLOAD_UNSCHEDULABLE, GangTooLarge]
  objects:
    - <<: *member
      status:
        conditions:
          - type: PodScheduled
            status: "False"
            message: "pod group is unschedulable, minCount (2) cannot be satisfied: 1 scheduled, 1 remaining"
    - *group
    - {apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: "4", pods: "9"}}}

- name: cluster-with-no-nodes
  expect: [stuck, WORKLOAD_UNSCHEDULABLE, NoNodes]
  objects:
    - &no_nodes
      apiVersion: v1
      kind: Pod
      metadata: {name: app, uid: p1, creationTimestamp: 2026-06-01T11:50:00Z}
      status:
        phase: Pending
        conditions:
          - {type: PodScheduled, status: "False", reason: Unschedulable, message: no nodes available to schedule pods}
- name: fargate-refuses-a-privileged-pod
  expect: [stuck, WORKLOAD_UNSCHEDULABLE, NotSupportedHere]
  objects:
    - {<<: *no_nodes, spec: {schedulerName: fargate-scheduler}, status: {phase: Pending}}
    - &unplaced
      apiVersion: v1
      kind: Event
      metadata: {name: app.1, creationTimestamp: 2026-06-01T11:50:01Z}
      involvedObject: {apiVersion: v1, kind: Pod, name: app, uid: p1}
      reason: FailedScheduling
      message: "Pod not supported on Fargate: fields not supported: HostNetwork"
- name: no-node-has-the-storage-driver
  expect: [stuck, WORKLOAD_UNSCHEDULABLE, VolumeDriverMissing]
  objects:
    - {<<: *no_nodes, status: {phase: Pending}}
    - {<<: *unplaced, message: "0/1 nodes are available: 1 disks.test CSI driver is not installed on the node."}
- name: no-node-declares-a-feature
  expect: [stuck, WORKLOAD_UNSCHEDULABLE, NodeLacksFeature]
  objects:
    - {<<: *no_nodes, status: {phase: Pending}}
    - {<<: *unplaced, message: "0/1 nodes are available: 1 node(s) didn't match Pod's required features."}
- name: single-pod-claim-and-its-user-unread
  expect: [stuck, WORKLOAD_UNSCHEDULABLE, ClaimInUse]
  objects:
    - {<<: *no_nodes, status: {phase: Pending}}
    - <<: *unplaced
      message: >-
        0/1 nodes are available: 1 node has pod using PersistentVolumeClaim with the same name and
        ReadWriteOncePod access mode.
- name: device-claim-being-deleted
  expect: [stuck, WORKLOAD_UNSCHEDULABLE, DeviceClaimMissing]
  objects:
    - {<<: *no_nodes, status: {phase: Pending}}
    - {<<: *unplaced, message: '0/1 nodes are available: resourceclaim "gpu" is being deleted.'}
- name: device-class-of-an-alternative-missing
  expect: [stuck, WORKLOAD_UNSCHEDULABLE, DeviceClassMissing]
  objects:
    - {<<: *no_nodes, status: {phase: Pending}}
    - {<<: *unplaced, message: "0/1 nodes are available: request gpu/large: device class big.test does not exist."}
- name: cluster-autoscaler-adds-a-node
  expect: [wait, WORKLOAD_UNSCHEDULABLE, ScaleUpInProgress]
  objects:
    - *no_nodes
    - &event
      apiVersion: v1
      kind: Event
      metadata: {name: e1}
      involvedObject: {kind: Pod, name: app, uid: p1}
      firstTimestamp: 2026-06-01T11:50:10Z
      lastTimestamp: 2026-06-01T11:59:00Z
      reason: TriggeredScaleUp
      message: "pod triggered scale-up: [{workers 0->2 (max: 8)}]"
- name: karpenter-adds-a-node
  expect: [wait, WORKLOAD_UNSCHEDULABLE, ScaleUpInProgress]
  objects:
    - *no_nodes
    - {<<: *event, reason: Nominated, message: "Pod should schedule on: nodeclaim/general-x7k2p"}
- name: device-being-attached
  expect: [wait, WORKLOAD_UNSCHEDULABLE, BindingInProgress]
  objects:
    - {<<: *no_nodes, status: {phase: Pending, nominatedNodeName: n1}}
    - {<<: *event, reason: BindingConditionsPending, message: waiting for binding conditions for device on node n1}
- name: shortage-with-nodes-unread
  expect: [unknown, WORKLOAD_UNSCHEDULABLE, InsufficientResources]
  objects:
    - <<: *no_nodes
      status:
        phase: Pending
        conditions:
          - {type: PodScheduled, status: "False", message: "0/4 nodes are available: 4 Insufficient memory."}
- name: another-scheduler
  expect: [unknown, WORKLOAD_UNSCHEDULABLE, Unrecognized]
  objects:
    - <<: *no_nodes
      status:
        phase: Pending
        conditions: [{type: PodScheduled, status: "False", message: 2/4 tasks in gang unschedulable}]

- name: disk-attached-elsewhere
  expect: [stuck, WORKLOAD_VOLUME_FAILED, AttachConflict]
  objects:
    - &creating
      apiVersion: v1
      kind: Pod
      metadata: {name: app, uid: p1, creationTimestamp: 2026-06-01T11:50:00Z}
      spec: {nodeName: n1, containers: [{name: app, image: app}]}
      status:
        phase: Pending
        containerStatuses: [{name: app, state: {waiting: {reason: ContainerCreating}}}]
    - <<: *event
      reason: FailedAttachVolume
      message: >-
        Multi-Attach error for volume "data" Volume is already exclusively attached to one node and can't be
        attached to another
- name: schema-1-image
  expect: [stuck, WORKLOAD_IMAGE_PULL_FAILED, UnsupportedImageFormat]
  objects:
    - *creating
    - <<: *event
      reason: Failed
      message: >-
        Failed to pull image "app": not implemented: media type
        "application/vnd.docker.distribution.manifest.v1+prettyjws" is no longer supported since containerd v2.1
- name: unsigned-image
  expect: [stuck, WORKLOAD_IMAGE_PULL_FAILED, ImageRejected]
  objects:
    - *creating
    - <<: *event
      reason: Failed
      message: >-
        Failed to pull image "app": image verifier bindir blocked pull of app with digest sha256:7b9a for
        reason: verifier signatures rejected image (exit code 1): no signatures found
- name: kubelet-cache-not-synced
  expect: [wait, WORKLOAD_STARTING, NodeCatchingUp]
  objects:
    - *creating
    - <<: *event
      reason: FailedMount
      message: 'MountVolume.SetUp failed for volume "conf" : failed to sync configmap cache: timed out'
- name: no-cni-on-the-node
  expect: [stuck, WORKLOAD_NODE_FAILED, NetworkFailed]
  objects:
    - *creating
    - {<<: *event, reason: NetworkNotReady, message: "network is not ready: cni plugin not initialized"}
- name: pull-cancelled-for-lack-of-progress
  expect: [stuck, WORKLOAD_IMAGE_PULL_FAILED, PullTimedOut]
  objects:
    - *creating
    - <<: *event
      reason: Failed
      message: >-
        Failed to pull image "app": rpc error: code = Canceled desc = failed to pull and unpack image "app":
        failed to copy: context canceled
- name: disk-full-while-unpacking
  expect: [stuck, WORKLOAD_IMAGE_PULL_FAILED, NodeDiskFull]
  objects:
    - *creating
    - <<: *event
      reason: Failed
      message: >-
        Failed to pull image "app": failed to pull and unpack image "app": failed to extract layer sha256:4290:
        write /var/lib/containerd/snapshots/9/fs/model.bin: no space left on device
- name: pull-error-never-seen-before
  expect: [stuck, WORKLOAD_IMAGE_PULL_FAILED, Unrecognized]
  objects:
    - *creating
    - {<<: *event, reason: Failed, message: 'Failed to pull image "app": the moon is in the wrong phase'}
- name: config-error-never-seen-before
  expect: [stuck, WORKLOAD_CONFIG_INVALID, Unrecognized]
  objects:
    - <<: *creating
      status:
        phase: Pending
        containerStatuses: [{name: app, state: {waiting: {reason: CreateContainerConfigError, message: odd}}}]

- name: quota-not-counted-yet
  expect: [unknown, NAMESPACE_POD_QUOTA_EXCEEDED, Unrecognized]
  objects:
    - &job {apiVersion: batch/v1, kind: Job, metadata: {name: train, creationTimestamp: 2026-06-01T11:50:00Z}}
    - &refusal
      <<: *event
      involvedObject: {kind: Job, name: train}
      reason: FailedCreate
      message: 'Error creating: pods "train-x" is forbidden: status unknown for quota: team, resources: pods'
- name: mount-of-no-volume
  expect: [stuck, WORKLOAD_ADMISSION_DENIED, InvalidPod]
  objects:
    - *job
    - <<: *refusal
      message: >-
        Error creating: Pod "train-x" is invalid: spec.containers[0].volumeMounts[0].name: Not found: "data"
- name: follower-before-its-leader
  expect: [wait, WORKLOAD_STARTING, AwaitingEarlierPod]
  objects:
    - *job
    - <<: *refusal
      message: >-
        Error creating: admission webhook "vpod.kb.io" denied the request: follower pod node selector not set
- name: ownership-of-many-files
  expect: [wait, WORKLOAD_STARTING, ChangingVolumeOwnership]
  objects:
    - *creating
    - <<: *event
      reason: VolumePermissionChangeInProgress
      message: Setting volume ownership for /var/lib/kubelet/pods/1/volumes/data/mount, processed 90210 files.
- name: sandbox-name-still-reserved
  expect: [wait, WORKLOAD_STARTING, RuntimeBusy]
  objects:
    - *creating
    - <<: *event
      reason: FailedCreatePodSandBox
      message: >-
        Failed to create pod sandbox: rpc error: code = Unknown desc = failed to reserve sandbox name
        "app_default_1_0": name "app_default_1_0" is reserved for "77ab"
- name: predecessor-never-goes
  expect: [stuck, WORKLOAD_STARTING, AwaitingTermination]
  objects:
    - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, creationTimestamp: 2026-06-01T09:00:00Z}}
    - apiVersion: v1
      kind: Pod
      metadata:
        name: db-0
        deletionTimestamp: 2026-06-01T11:00:00Z
        ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]
      status: {phase: Running}
- name: refusal-never-seen-before
  expect: [unknown, WORKLOAD_ADMISSION_DENIED, Unrecognized]
  objects:
    - *job
    - {<<: *refusal, message: 'Error creating: pods "train-x" is forbidden: not on a Tuesday'}
- name: pipeline-names-no-such-task
  expect: [stuck, WORKLOAD_STARTING, AbandonedByOperator]
  objects:
    - apiVersion: tekton.dev/v1
      kind: PipelineRun
      metadata: {name: release}
      status: {conditions: [{type: Succeeded, status: "False", reason: CouldntGetTask}]}
- name: new-template-under-on-delete
  until: ready
  expect: [wait, WORKLOAD_NOT_READY, AwaitingPodDeletion]
  objects:
    - apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: db}
      spec: {updateStrategy: {type: OnDelete}}
      status: {replicas: 1, readyReplicas: 1, updateRevision: db-b}
- name: cron-job-that-has-never-run
  until: completed
  expect: [wait, WORKLOAD_STARTING, AwaitingSchedule]
  objects:
    - {apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly}}
- name: memory-limit-in-thousandths-of-a-byte
  expect: [stuck, WORKLOAD_CONFIG_INVALID, MemoryLimitTooLow]
  objects:
    - apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {nodeName: n1, containers: [{name: main, resources: {limits: {memory: 128m}}}]}
      status:
        containerStatuses:
          - name: main
            state: {waiting: {reason: RunContainerError, message: "container init was OOM-killed"}}
- name: operator-may-not-create-pods
  expect: [stuck, WORKLOAD_ADMISSION_DENIED, NotPermitted]
  objects:
    - *job
    - <<: *refusal
      message: >-
        Error creating: pods is forbidden: User "system:serviceaccount:ops:runner" cannot create resource
        "pods" in API group "" in the namespace "default"
- name: chart-pulled-as-an-image
  expect: [stuck, WORKLOAD_IMAGE_PULL_FAILED, UnpackFailed]
  objects:
    - *creating
    - <<: *event
      reason: Failed
      message: 'Failed to pull image "app": failed to pull and unpack image "app": mismatched image rootfs and manifest layers'
- name: evicted-three-times-under-one-name
  until: ready
  expect: [stuck, WORKLOAD_NODE_FAILED, Evicted]
  objects:
    - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, status: {updatedReplicas: 1}}
    - apiVersion: v1
      kind: Pod
      metadata:
        name: db-0
        creationTimestamp: 2026-06-01T11:59:01Z
        ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]
      status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
    - &evicted
      apiVersion: v1
      kind: Event
      metadata: {name: e1, creationTimestamp: 2026-06-01T11:49:00Z}
      involvedObject: {kind: Pod, name: db-0, uid: p1}
      reason: Evicted
      message: "The node was low on resource: memory. Threshold quantity: 100Mi, available: 52Mi. "
    - <<: *evicted
      metadata: {name: e2, creationTimestamp: 2026-06-01T11:54:00Z}
      involvedObject: {kind: Pod, name: db-0, uid: p2}
    - <<: *evicted
      metadata: {name: e3, creationTimestamp: 2026-06-01T11:59:00Z}
      involvedObject: {kind: Pod, name: db-0, uid: p3}
