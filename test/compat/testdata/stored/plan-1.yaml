version: 1
rules:
  - {on: TaskStart, where: {partition: 1}, nth: 1, do: fail-task}
  - {on: TaskEnd, stage: 0, nth: 2, do: corrupt-shuffle, target: sender}
  - {on: TaskEnd, partition: 3, nth: 1, do: lose-shuffle, target: executor/random}
  - {on: StageCompleted, nth: 1, do: kill, target: executor/0}
  - {on: StatusUpdate, do: drop, probability: 10%}
  - {on: LaunchTask, where: {receiver: executor/1}, do: delay, by: 20ms}
  - {do: duplicate, probability: 0.5, for: 1s}
  - {at: 55ms, do: slow, target: worker/1, factor: 2.5, for: 100ms}
  - {at: 56ms, do: pause, target: master, for: 10ms}
  - {at: 57ms, do: partition, target: node/worker/2, for: 20ms}
  - {at: 58ms, do: disconnect, target: driver}
  - {at: 59ms, do: lose-cache, target: executor/2}
  - {at: 200ms, do: disk-full, target: executor/3, for: 1ms}
  - {at: 210ms, do: drain, target: worker/3}
