# Nobody dies, so only a reducer's checksum can find this.
- on: StageCompleted
  nth: 1
  do: corrupt-shuffle
  target: executor/0
