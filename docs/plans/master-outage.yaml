# An executor dies while there is no master to report or replace it.
- on: TaskStart
  nth: 1
  do: kill
  target: master
  for: 8s
- on: TaskStart
  nth: 2
  do: kill
  target: sender
