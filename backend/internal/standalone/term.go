package standalone

// Term says when a master took over. A link leads to one master for its whole life,
// so the Term that opens it stands for every message that follows.
type Term struct {
	// Cluster is made up when a store is first used, because the revisions of two
	// stores do not compare. It is empty for a master without one.
	Cluster string `json:"-"`
	// Revision is that of the election, and in any case above the last master's.
	Revision int64
}

// SameCluster reports whether the two terms come from one store, so that their revisions compare.
func (t Term) SameCluster(other Term) bool { return t.Cluster != "" && t.Cluster == other.Cluster }

// Before reports whether the master of other has replaced the master of t.
func (t Term) Before(other Term) bool { return t.SameCluster(other) && t.Revision < other.Revision }
