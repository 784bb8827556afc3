//go:build purego || !amd64

package simd

func vectorSets() []ISA { return nil }
