package document

// Overlaid gives a map with its own members and another's, which replace them.
func (n *Node) Overlaid(other *Node) *Node {
	both := newMap(0)
	for _, from := range []*Node{n, other} {
		if !from.IsMap() {
			continue
		}
		both.Key, both.line = from.Key, from.line
		for _, member := range from.children {
			both.put(member)
		}
	}
	return both
}

// Patched gives a copy with another's members in place of its own, at any depth of maps.
func (n *Node) Patched(patch *Node) *Node {
	patched := n.Map(func(part *Node) *Node { return part })
	patched.patch(patch)
	return patched
}

func (n *Node) patch(with *Node) {
	for _, member := range with.children {
		if i, has := n.places[member.Key]; has && n.children[i].IsMap() && member.IsMap() {
			n.children[i].patch(member)
		} else {
			n.put(member)
		}
	}
}

// Map gives an unread copy of a map, in which each member that is no map, at any depth, is replaced.
func (n *Node) Map(replace func(*Node) *Node) *Node {
	if !n.IsMap() {
		replaced := *replace(n)
		replaced.Key, replaced.read = n.Key, false
		return &replaced
	}
	copied := newMap(n.line)
	copied.Key = n.Key
	for _, member := range n.children {
		copied.put(member.Map(replace))
	}
	return copied
}
