package syntax

import (
	"strconv"
	"strings"
)

// scope holds the names of a module, of a parameter list or of one pair of braces.
type scope struct {
	parent *scope
	names  map[string]*symbol
	// ranges holds each %r<N> under its prefix.
	ranges map[string]registerRange
	labels map[string]Operand
	// pending holds the uses of labels, which may come before them.
	pending []labelUse
}

// symbol is a variable or a function. If it has neither, it is a register.
type symbol struct {
	variable *Variable
	function *Function
	shape    shape
	// first is the index of the register, or of its first element, once it is used.
	first int
	used  bool
}

type registerRange struct {
	shape shape
	count int
}

type labelUse struct {
	name    token
	operand *Operand
	// plain is set where the name must be a label, and may not be that of a list of targets.
	plain bool
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

func (p *parser) openScope() {
	p.descend()
	p.scope = &scope{parent: p.scope}
}

// closeScope resolves the uses of the scope's own labels, and passes the other uses to the enclosing scope.
func (p *parser) closeScope() {
	s := p.scope
	p.scope = s.parent
	p.depth--
	for _, use := range s.pending {
		label, found := s.labels[use.name.text]
		switch {
		case found && use.plain && label.Kind != Label:
			p.fail(use.name, "%v is not the label of an instruction", use.name)
		case found:
			*use.operand = label
		case p.scope.parent == nil:
			p.fail(use.name, "%v is not declared", use.name)
		default:
			p.scope.pending = append(p.scope.pending, use)
		}
	}
}

func (p *parser) declare(name token, s *symbol) {
	if p.scope.names[name.text] != nil && name.text != "_" {
		p.fail(name, "%v is declared twice", name)
	}
	put(&p.scope.names, name.text, s)
}

func (p *parser) lookup(name string) *symbol {
	for s := p.scope; s != nil; s = s.parent {
		if found := s.names[name]; found != nil {
			return found
		}
		if found := s.inRange(name); found != nil {
			put(&s.names, name, found)
			return found
		}
	}
	return nil
}

// inRange makes the symbol of a register that a range declares. A prefix may itself end in digits.
func (s *scope) inRange(name string) *symbol {
	for i := len(name) - 1; s.ranges != nil && i > 0 && i > len(name)-12 && isDigit(name[i]); i-- {
		if r, found := s.ranges[name[:i]]; found && (name[i] != '0' || i == len(name)-1) {
			if n, _ := strconv.Atoi(name[i:]); n < r.count {
				return &symbol{shape: r.shape}
			}
		}
	}
	return nil
}

// register returns the index of a register, and lists it at its first use.
func (p *parser) register(name string, s *symbol) int {
	if !s.used {
		f := p.function
		s.first, s.used = len(f.Registers), true
		for i := range s.shape.vector {
			r := Register{Name: name, Type: s.shape.typeName}
			if s.shape.vector > 1 {
				r.Name += "." + "xyzw4567"[i:i+1]
			}
			f.Registers = append(f.Registers, r)
		}
	}
	return s.first
}

// isSpecial reports whether a name is in the PTX ISA's chapter "Special Registers".
func isSpecial(name string) bool {
	switch name {
	case "%tid", "%ntid", "%laneid", "%warpid", "%nwarpid", "%ctaid", "%nctaid", "%smid", "%nsmid", "%gridid",
		"%is_explicit_cluster", "%clusterid", "%nclusterid", "%cluster_ctaid", "%cluster_nctaid",
		"%cluster_ctarank", "%cluster_nctarank",
		"%lanemask_eq", "%lanemask_le", "%lanemask_lt", "%lanemask_ge", "%lanemask_gt",
		"%clock", "%clock_hi", "%clock64", "%globaltimer", "%globaltimer_lo", "%globaltimer_hi",
		"%total_smem_size", "%aggr_smem_size", "%dynamic_smem_size", "%current_graph_exec":
		return true
	}
	numbered := strings.TrimRight(name, "0123456789_")
	return numbered != name && (numbered == "%pm" || numbered == "%envreg") || strings.HasPrefix(name, "%reserved_smem_offset_")
}
