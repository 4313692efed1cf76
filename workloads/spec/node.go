package spec

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// node is a written value, with aliases and merges expanded.
type node struct {
	place
	// kind is yaml.ScalarNode, SequenceNode or MappingNode.
	kind yaml.Kind
	text string
	// quoted marks a scalar that is text, whatever it looks like.
	quoted bool
	// form, if set, is the format in which YAML should show a number.
	form string
	// items are a list's entries or a mapping's values, and keys the mapping's keys.
	keys, items []*node
}

func (n *node) isNull() bool {
	return n.kind == yaml.ScalarNode && !n.quoted && (n.text == "~" || strings.EqualFold(n.text, "null"))
}

// entries is a list's items. A lone value counts as a list of one.
func (n *node) entries() []*node {
	if n.kind == yaml.SequenceNode {
		return n.items
	}
	return []*node{n}
}

// describe names a value in a message.
func (n *node) describe() string {
	switch n.kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return "a set of keys"
	}
	return quote(n.text)
}

// index finds a key of a mapping or a position in a list, or is -1.
func (n *node) index(step string) int {
	if n.kind == yaml.MappingNode {
		return slices.IndexFunc(n.keys, func(k *node) bool { return k.text == step })
	}
	if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.items) {
		return i
	}
	return -1
}

// find follows a dotted path as far as it was written. A nil node has no place.
func (n *node) find(path string) place {
	if n == nil {
		return place{}
	}
	at := n.place
	for step := range strings.SplitSeq(path, ".") {
		i := n.index(step)
		if i < 0 {
			break
		}
		at = n.items[i].place
		if n.kind == yaml.MappingNode {
			at = n.keys[i].place
		}
		n = n.items[i]
	}
	return at
}

func (n *node) add(key, value *node) {
	n.keys, n.items = append(n.keys, key), append(n.items, value)
}

// expander turns the YAML library's nodes into ours, within the limits.
type expander struct {
	at    func(line, column int) place
	count int
}

func (e *expander) expand(y *yaml.Node, depth int) (*node, error) {
	n := &node{place: e.at(y.Line, y.Column), kind: y.Kind, text: y.Value}
	// A long scalar counts as many, since each alias of it is read again.
	e.count += 1 + len(y.Value)/64
	if e.count > maxValues {
		return nil, n.errorf("", "the spec holds more than %d values once its aliases are expanded; put data in a .npy file", maxValues)
	}
	if depth > maxDepth {
		return nil, n.errorf("", "values are nested more than %d deep; does an alias contain itself?", maxDepth)
	}
	switch y.Kind {
	case yaml.AliasNode:
		return e.expand(y.Alias, depth+1)
	case yaml.MappingNode:
		return n, e.mapping(n, y.Content, depth+1)
	case yaml.ScalarNode:
		n.quoted = y.Style&^yaml.TaggedStyle != 0
	}
	for _, child := range y.Content {
		item, err := e.expand(child, depth+1)
		if err != nil {
			return nil, err
		}
		n.items = append(n.items, item)
	}
	return n, nil
}

func (e *expander) mapping(n *node, pairs []*yaml.Node, depth int) error {
	seen := map[string]*node{}
	var merged []*node
	for pair := range slices.Chunk(pairs, 2) {
		key, err := e.expand(pair[0], depth)
		if err != nil {
			return err
		}
		if key.kind != yaml.ScalarNode {
			return key.errorf("", "a key must be a name, not %s; write it as name: value", key.describe())
		}
		if first := seen[key.text]; first != nil {
			return key.errorf("", "%s is given twice, first on line %d; remove one", quote(key.text), max(first.line, 1))
		}
		seen[key.text] = key
		value, err := e.expand(pair[1], depth)
		if err != nil {
			return err
		}
		if key.text == "<<" {
			merged = value.entries()
		} else {
			n.add(key, value)
		}
	}
	for _, from := range merged {
		if from.kind != yaml.MappingNode {
			return from.errorf("", "<< merges a set of keys, not %s; write <<: *anchor", from.describe())
		}
		for i, key := range from.keys {
			if seen[key.text] == nil {
				seen[key.text] = key
				n.add(key, from.items[i])
			}
		}
	}
	return nil
}
