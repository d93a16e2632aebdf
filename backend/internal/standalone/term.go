package standalone

// Term orders the masters of a cluster by when they took over. A link leads to one master for its
// whole life, so the Term in a link's first answer holds for every later message on that link.
type Term struct {
	// Cluster is a random id, drawn when a store is first used, because the revisions of two stores do
	// not compare. It is empty for a master without a store.
	Cluster string `json:"-"`
	// Revision is the store's revision at the election, and always above the previous master's.
	Revision int64
}

// SameCluster reports whether the two terms come from one store, so that their revisions compare.
func (t Term) SameCluster(other Term) bool { return t.Cluster != "" && t.Cluster == other.Cluster }

// Before reports whether the master of other has replaced the master of t.
func (t Term) Before(other Term) bool { return t.SameCluster(other) && t.Revision < other.Revision }
