//go:build !amd64

package hostvector

import "unsafe"

func widen(to *[lanes]uint64, from *Words) { widenPortable(to, from) }

func narrow(to *Words, from *[lanes]uint64) { narrowPortable(to, from) }

func gather(to *Words, memory []byte, offset uint32, stride int32) {
	gatherPortable(to, memory, offset, stride)
}

func scatter(memory []byte, offset uint32, stride int32, from *Words) {
	scatterPortable(memory, offset, stride, from)
}

func flipChunks(to, from *[128]byte, flipped uint32) { flipChunksPortable(to, from, flipped) }

func addProducts(sums *[lanes]float32, from *Words, weight float32) {
	addProductsPortable(sums, from, weight)
}

func differences(to, a, b *byte, bytes int) {
	differencesPortable(unsafe.Slice(to, bytes/8), unsafe.Slice(a, bytes), unsafe.Slice(b, bytes))
}
