# The links hide all of this from the schedulers.
- do: drop
  probability: 10%
- do: duplicate
  probability: 10%
