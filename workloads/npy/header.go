package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/sim/dtype"
)

const (
	magic     = "\x93NUMPY"
	zipMagic  = "PK"
	alignment = 64 // of the data's start
)

// WriteHeader starts a .npy file. The caller then writes the elements,
// row-major and little-endian. NumPy has no bf16, e4m3 or e5m2, so these are
// declared as their raw unsigned bits, and tf32 as float32.
func WriteHeader(w io.Writer, t dtype.Type, shape []int64) error {
	if w == nil {
		return argument.Missing("writer")
	}
	if t.Size() == 0 {
		return errors.New("cannot write a .npy file without a dtype")
	}
	if _, err := dataBytes(t, shape); err != nil {
		return err
	}
	order := "<"
	if t.Size() == 1 {
		order = "|"
	}
	extents := strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	if len(shape) == 1 {
		extents += ","
	}
	dict := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s), }", order, typeCode(storedAs(t)), extents)
	prefix := []byte(magic + "\x01\x00")
	dict += strings.Repeat(" ", -(len(prefix)+2+len(dict)+1)&(alignment-1)) + "\n"
	_, err := w.Write(append(binary.LittleEndian.AppendUint16(prefix, uint16(len(dict))), dict...))
	return err
}

// typeCode is NumPy's kind and size, such as f4, for a type that it has.
func typeCode(t dtype.Type) string { return t.String()[:1] + strconv.Itoa(t.Size()) }

func dataBytes(t dtype.Type, shape []int64) (int64, error) {
	if len(shape) > MaxRank {
		return 0, fmt.Errorf("the array has %d dimensions; the limit is %d", len(shape), MaxRank)
	}
	bytes := int64(t.Size())
	for _, extent := range shape {
		if extent < 0 || extent > 0 && bytes > math.MaxInt64/extent {
			return 0, fmt.Errorf("no array can have shape %v", shape)
		}
		bytes *= extent
	}
	return bytes, nil
}

type header struct {
	Array
	bigEndian, fortranOrder bool
	dataBytes               int64
}

func readHeader(r io.Reader) (*header, error) {
	if r == nil {
		return nil, argument.Missing("reader")
	}
	dict, err := readDict(r)
	if err != nil {
		return nil, err
	}
	descr := field(dict, "descr", `\[|'[^']*'|"[^"]*"`)
	order := field(dict, "fortran_order", `True|False`)
	shape := field(dict, "shape", `\([^()]*\)`)
	if descr == "" || order == "" || shape == "" {
		return nil, errors.New("the .npy header is damaged: it must give descr, fortran_order and shape")
	}
	h := &header{fortranOrder: order == "True"}
	if err := h.setType(strings.Trim(descr, `'"`)); err != nil {
		return nil, err
	}
	for _, text := range strings.FieldsFunc(shape, func(r rune) bool { return strings.ContainsRune("(), ", r) }) {
		extent, err := strconv.ParseInt(strings.TrimSuffix(text, "L"), 10, 64) // Python 2 wrote 3L
		if err != nil {
			return nil, fmt.Errorf("the .npy header is damaged: %.40q is no extent", text)
		}
		h.Shape = append(h.Shape, extent)
	}
	h.dataBytes, err = dataBytes(h.Type, h.Shape)
	return h, err
}

// field returns the value of a key in the header's Python dictionary.
func field(dict, key, pattern string) string {
	match := regexp.MustCompile(`['"]` + key + `['"]\s*:\s*(` + pattern + `)`).FindStringSubmatch(dict)
	if match == nil {
		return ""
	}
	return match[1]
}

// readDict reads up to the start of the data and returns the header's text.
func readDict(r io.Reader) (string, error) {
	var prefix [len(magic) + 2]byte
	n, err := io.ReadFull(r, prefix[:])
	switch start := string(prefix[:min(n, len(magic))]); {
	case err == io.EOF:
		return "", errors.New("the .npy file is empty")
	case strings.HasPrefix(start, zipMagic):
		return "", errors.New("this is a zip archive, such as a .npz or a PyTorch file: save one array with numpy.save")
	case !strings.HasPrefix(magic, start):
		return "", errors.New("this is not a .npy file: save the array with numpy.save")
	case err != nil:
		return "", headerError(err)
	}
	major, minor := prefix[len(magic)], prefix[len(magic)+1]
	if major < 1 || major > 3 || minor != 0 {
		return "", fmt.Errorf(".npy format version %d.%d is not supported; 1.0, 2.0 and 3.0 are", major, minor)
	}
	var lengthBytes [4]byte // version 1.0 has only two
	if _, err := io.ReadFull(r, lengthBytes[:min(2*major, 4)]); err != nil {
		return "", headerError(err)
	}
	length := binary.LittleEndian.Uint32(lengthBytes[:])
	if length > MaxHeaderBytes {
		return "", fmt.Errorf("the .npy header is %d bytes long; the limit is %d", length, MaxHeaderBytes)
	}
	dict := make([]byte, length)
	_, err = io.ReadFull(r, dict)
	return string(dict), headerError(err)
}

func headerError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the .npy file is truncated inside its header")
	}
	return err
}

func (h *header) setType(descr string) error {
	h.bigEndian = strings.HasPrefix(descr, ">")
	code := strings.TrimLeft(descr, "<>|=")
	switch code {
	case "[":
		return errors.New("the file holds a structured array: save one field of it")
	case "O", "O4", "O8":
		return errors.New("the file holds pickled Python objects: save an array of numbers")
	case "b1":
		code = "u1"
	case "V1", "V2", "V4", "V8", "f1": // f1 is how ml_dtypes saves e5m2
		code, h.untyped = "u"+code[1:], true
	}
	for _, t := range dtype.All() {
		if storedAs(t) == t && typeCode(t) == code {
			h.Type = t
			return nil
		}
	}
	return fmt.Errorf("NumPy dtype %.40q is not supported: use integers, booleans, or floats of up to 64 bits", descr)
}
