version: 1
rules:
  - {on: TaskStart, nth: 1, do: fail-task, after: 3}
  - {on: TaskStart, stage: 1, nth: 1, do: kill, after: last}
  - {on: StorageRead, where: {of: input, attempt: 1}, nth: 1, do: cut-io}
  - {on: StorageList, do: slow-io, by: 2s, target: driver}
  - {on: StorageWrite, where: {of: output}, nth: 2, do: fail-io, for: 1s, probability: 50%}
  - {on: StorageRename, where: {of: resume, file: _SUCCESS}, do: cut-io}
  - {at: 55ms, do: drain, target: worker/3, for: 100ms}
