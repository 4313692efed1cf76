package hostvector

//go:noescape
func widen(to *[lanes]uint64, from *Words)

//go:noescape
func narrow(to *Words, from *[lanes]uint64)

//go:noescape
func gather(to *Words, memory []byte, offset uint32, stride int32)

//go:noescape
func scatter(memory []byte, offset uint32, stride int32, from *Words)

//go:noescape
func flipChunks(to, from *[128]byte, flipped uint32)

//go:noescape
func addProducts(sums *[lanes]float32, from *Words, weight float32)

// differences needs a positive multiple of 16 bytes.
//
//go:noescape
func differences(to, a, b *byte, bytes int)
