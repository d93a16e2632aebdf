# Longer than network.timeout. With "for: 5s", nothing is lost.
- on: TaskStart
  nth: 3
  do: partition
  target: worker/1
  for: 30s
