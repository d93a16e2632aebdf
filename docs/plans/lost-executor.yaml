# An executor dies just after its map task has succeeded.
- on: TaskEnd
  nth: 2
  do: kill
  target: sender
