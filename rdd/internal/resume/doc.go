// Package resume lets a rerun of a program reuse what an earlier run has finished.
//
// Nothing of the schedulers is stored. The rerun starts main again and builds the same lineage. Each dataset gets a
// [Node], whose key is a hash of its definition's call, its position in that call, its parents' keys and, for a
// source, its input. Each action is a [Step] with a key of its own, and the [Journal] keeps an entry under that key.
//
// Equal keys say that two runs asked for the same thing. They do not say that the runs got the same records, since
// a function need not be deterministic. So the journal also keeps facts: the fingerprint of each shuffle, checkpoint
// and broadcast side, and each layout. An entry's basis is a hash of all facts behind it, and the entry is reused only
// while those facts stand. See facts.go.
package resume
