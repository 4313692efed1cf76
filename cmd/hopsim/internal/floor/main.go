// Floor fills, copies and compares 256 MiB in plain Go. The speed benchmark states hopsim's time as a multiple of its
// time.
package main

import (
	"bytes"
	"encoding/binary"
	"log"
)

func main() {
	const size = 256 << 20
	in, out := make([]byte, size), make([]byte, size)
	for i := 0; i < size; i += 8 {
		binary.LittleEndian.PutUint64(in[i:], uint64(i)*0x9e3779b97f4a7c15)
	}
	copy(out, in)
	if !bytes.Equal(in, out) {
		log.Fatal("the copy differs")
	}
}
