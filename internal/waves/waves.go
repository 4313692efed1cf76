// Package waves judges what a last, part-filled wave of clusters costs. Users are not meant to call it.
package waves

// Last is the number of clusters in the last wave.
func Last(clusters, resident int64) int64 { return (clusters-1)%resident + 1 }

// Empty is the share of all the waves' places that no cluster takes.
func Empty(clusters, resident int64) float64 {
	empty := resident - Last(clusters, resident)
	return float64(empty) / float64(clusters+empty)
}

// Costly reports whether a launch of several waves leaves a fifth of their places empty, and its busiest resource idle
// for about as long. One that stayed busy has served the last wave the faster.
func Costly(clusters, resident int64, busiest float64) bool {
	const leastEmpty, slack = 0.2, 0.05
	return 0 < resident && resident < clusters && leastEmpty <= Empty(clusters, resident) && Empty(clusters, resident) <= 1-busiest+slack
}
