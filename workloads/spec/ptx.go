package spec

import (
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
)

// Buffer is a named tensor that a PTX kernel can be given.
type Buffer struct {
	Name string `form:"name"`
	Tensor
	Values   []Arg  `json:"values,omitempty" doc:"The contents, as a list or nested lists. A buffer's name, with or without +BYTES, is its address."`
	Address  int64  `json:"address,omitempty" range:"256 9007199254740992" form:"%#x" doc:"Where the buffer lies, a multiple of 256, so that pointers inside data stay right."`
	Variable string `json:"variable,omitempty" doc:"The PTX name of the __device__ or __constant__ variable that the buffer is."`
}

// TensorMap is a CUtensorMap over a buffer. Its lists are outermost first and in elements, unlike the driver's.
type TensorMap struct {
	Name           string          `form:"name"`
	Buffer         string          `json:"buffer" required:"true" doc:"The buffer that the map describes."`
	Box            []int           `json:"box,omitempty" required:"im2col" len:"1 5" range:"1 1048576" doc:"Elements that one copy covers, outermost first."`
	DType          dtype.Type      `json:"dtype,omitempty" doc:"The element type. The default is the buffer's."`
	Shape          []int64         `json:"shape,omitempty" len:"1 5" range:"1 1099511627776" doc:"Elements along each axis, outermost first. The default is the buffer's."`
	Strides        []int64         `json:"strides,omitempty" len:"1 5" range:"0 1099511627776" doc:"Elements between neighbours along each axis, outermost first. The last is 1."`
	Offset         int64           `json:"offset" range:"0 1099511627776" doc:"Elements of the map's type between the buffer's start and the map's."`
	Swizzle        smem.Swizzle    `json:"swizzle" doc:"The swizzle of the box in shared memory."`
	ElementStrides []int           `json:"element_strides,omitempty" len:"1 5" range:"1 8" doc:"The step between the elements copied, outermost first."`
	OOBFill        tma.OOBFill     `json:"oob_fill" values:"zero nan" doc:"What a load gives outside the tensor."`
	L2Promotion    tma.L2Promotion `json:"l2_promotion" values:"none 64B 128B 256B" doc:"The unit in which a copy's misses fill L2."`
	Interleave     tma.Interleave  `json:"interleave" values:"none 16B 32B" doc:"The size of the channel slices in an interleaved layout."`
	Im2col         *Im2col         `json:"im2col,omitempty" doc:"Makes this an im2col map of an N, [D, [H,]] W, C tensor, in place of box."`
}

// Im2col is the walk of an im2col map.
type Im2col struct {
	Channels int   `json:"channels,omitempty" required:"true" range:"1 256" doc:"Elements in each row of the box."`
	Pixels   int   `json:"pixels,omitempty" required:"true" range:"1 1024" doc:"Rows of the box."`
	Lower    []int `json:"lower,omitempty" len:"1 3" range:"-32768 32767" doc:"Where the walk starts along each spatial axis, outermost first."`
	Upper    []int `json:"upper,omitempty" len:"1 3" range:"-32768 32767" doc:"What is added to the last index of each spatial axis to end the walk, outermost first."`
}

// Variable is the first value of a __device__ or __constant__ variable.
type Variable struct {
	Name string `form:"name"`
	Arg
}
