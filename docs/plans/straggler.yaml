# Try it with and without --conf speculation=true --conf speculation.quantile=0.5.
- on: TaskStart
  nth: 1
  do: slow
  target: sender
  factor: 1000
