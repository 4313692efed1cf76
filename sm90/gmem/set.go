package gmem

// set holds its ways from the most recently used on.
type set [ways]entry

// promotePortable moves the entry that has a tag to the front, and gives the way that it had. If there is none, it gives
// ways, and a new entry pushes out the one at victimWay or, while the set is not full, the empty one at its end.
func (s *set) promotePortable(tag entry, victimWay int) (evicted entry, age int) {
	age = s.find(tag)
	front, leaving := tag, age
	if age < ways {
		front = s[age]
	} else {
		leaving = ways - 1
		if s[leaving] != 0 {
			leaving = victimWay
		}
		evicted = s[leaving]
	}
	copy(s[1:], s[:leaving])
	s[0] = front
	return evicted, age
}

// find gives the way that has a tag, or ways.
func (s *set) find(tag entry) int {
	for way := 0; way < ways; way += 4 {
		switch tag {
		case s[way] & tagMask:
			return way
		case s[way+1] & tagMask:
			return way + 1
		case s[way+2] & tagMask:
			return way + 2
		case s[way+3] & tagMask:
			return way + 3
		}
	}
	return ways
}
