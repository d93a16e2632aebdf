# An executor dies while there is no master to replace it.
- on: TaskStart
  nth: 1
  do: kill
  target: master
  for: 8s
- on: StageCompleted
  nth: 1
  do: kill
  target: executor/0
