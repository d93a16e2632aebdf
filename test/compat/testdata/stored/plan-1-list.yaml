- on: StageCompleted
  nth: 1
  do: kill
  target: executor/0
