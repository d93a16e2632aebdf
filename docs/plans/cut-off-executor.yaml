# This outlasts network.timeout. With "for: 5s", nothing is lost.
- on: TaskStart
  nth: 1
  do: partition
  target: sender
  for: 30s
