package blocks

import (
	"fmt"
	"slices"
)

const (
	joinService = "block-join"
	// tinyBlock is a size at which naming a node's ancestors would cost the origin about as much
	// as sending the block.
	tinyBlock = 512
	// maxAncestors is how many nodes a node may try before it turns to the origin.
	maxAncestors = 3
	// A chain has one node for each bytesPerLink of its block, so that the delay of each hop stays
	// small beside the time of the transfer. maxChain bounds the nodes that a slow node holds up.
	bytesPerLink = 1 << 20
	maxChain     = 64
)

// tree is the origin's record of the nodes that have asked for a block. It is a binary tree of
// chains, and the origin feeds only the first. A small block has chains of one node, and so few
// hops. A large block has long chains, in which each node sends the block only once.
//
// A node copies only from lower places, so no node ever waits for its own descendant.
type tree struct {
	// nodes has the address at each place, or "" if the node there was lost.
	nodes  []string
	places map[string]int
	// vacant lists the places of lost nodes, in ascending order.
	vacant []int
}

type joinRequest struct {
	Block ID
	Asker string
}

// joinReply has either the whole of a small block, or the asker's place in the tree.
type joinReply struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // read by msgpack

	IsWhole bool
	Frames  [][]byte
	Place   int
	// Ancestors has the nearest first. It leaves out the origin.
	Ancestors []string
}

// SendsDirectly reports whether this node should itself send size bytes to that many nodes,
// rather than have them relayed.
func (m *Manager) SendsDirectly(size int64, nodes int) bool {
	return size <= min(tinyBlock, m.config.MaxDirect) || size*int64(nodes) <= m.config.MaxDirect
}

// serveJoin runs at the origin.
func (m *Manager) serveJoin(r joinRequest) (reply joinReply, err error) {
	m.shares.mu.Lock()
	size := m.Size(r.Block)
	if size == 0 {
		m.shares.mu.Unlock()
		return reply, fmt.Errorf("block %s is not there", r.Block)
	}
	t := &m.shares.of(r.Block).tree
	if size > min(tinyBlock, m.config.MaxDirect) {
		reply.Place = t.join(r.Asker)
	}
	isDirect := m.SendsDirectly(size, reply.Place+1)
	if !isDirect {
		reply.Ancestors = t.ancestors(reply.Place, size)
	}
	m.shares.mu.Unlock()
	if reply.IsWhole = isDirect && size <= FrameSize; reply.IsWhole { // this saves a round trip
		reply.Frames, err = m.allFrames(r.Block)
	}
	return reply, err
}

func (s *Store) allFrames(id ID) (all [][]byte, _ error) {
	segment, err := s.Open(id, 0)
	if err != nil {
		return nil, err
	}
	defer segment.Close()
	for {
		frame, err := segment.Next()
		if isEnd(err) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all = append(all, frame)
	}
}

// Forget stops the origin from naming a lost node as a source. A deleted pod's address does
// not refuse connections, so a node that was sent there would wait for the time-out.
func (m *Manager) Forget(address string) {
	m.shares.mu.Lock()
	defer m.shares.mu.Unlock()
	for _, parts := range m.shares.groups {
		for _, s := range parts {
			s.tree.leave(address)
		}
	}
}

// join returns a node's place. A new node gets the lowest free place, so the tree stays
// connected while executors come and go.
func (t *tree) join(address string) int {
	place, isKnown := t.places[address]
	switch {
	case isKnown:
		return place
	case len(t.vacant) > 0:
		place, t.vacant = t.vacant[0], t.vacant[1:]
	default:
		place, t.nodes = len(t.nodes), append(t.nodes, "")
	}
	if t.places == nil {
		t.places = map[string]int{}
	}
	t.nodes[place], t.places[address] = address, place
	return place
}

func (t *tree) leave(address string) {
	if place, isKnown := t.places[address]; isKnown {
		delete(t.places, address)
		at, _ := slices.BinarySearch(t.vacant, place)
		t.nodes[place], t.vacant = "", slices.Insert(t.vacant, at, place)
	}
}

// ancestors returns the nearest live nodes above a place, in the tree of a block of that size.
func (t *tree) ancestors(place int, size int64) (addresses []string) {
	chainLength := int(min(max(size/bytesPerLink, 1), maxChain))
	for place > 0 && len(addresses) < maxAncestors {
		if place%chainLength > 0 {
			place--
		} else { // the head of a chain follows the tail of the parent chain
			parentChain := (place/chainLength - 1) / 2
			place = (parentChain+1)*chainLength - 1
		}
		if t.nodes[place] != "" {
			addresses = append(addresses, t.nodes[place])
		}
	}
	return addresses
}
