// Package spec reads the YAML files that describe a workload. Users call it to get the Spec that workloads.Run takes.
//
// Shapes, strides, tiles and boxes are outermost first and in elements, as in NumPy.
//
// A Spec can also be built as a struct, in which a zero field is a key left out. A tensor then needs its DType or a
// File. A Spec marshals to JSON and YAML that read back the same.
//
// # Adding a key
//
// The tags on Spec's fields are the one description of each key. Reading, limits, suggestions and the schema all follow
// from them, so a new key needs only a tagged field and a row in docs/spec.md, which a test compares with the tags.
package spec
