# The map side is done, and an executor dies with its share of the output.
- on: StageCompleted
  nth: 1
  do: kill
  target: executor/0
