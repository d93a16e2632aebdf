version: 1
rules:
  - {on: StageCompleted, nth: 1, do: kill, target: executor/0}
  - {at: 2s, do: partition, target: worker/1, for: 30s}
  - {on: StatusUpdate, where: {stage: 1, partition: 3}, do: drop, probability: 0.1}
