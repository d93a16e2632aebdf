# Nobody dies, so only a reducer's checksum can find this.
- on: TaskEnd
  nth: 2
  do: corrupt-shuffle
  target: sender
