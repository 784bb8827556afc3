//go:build purego || !(amd64 || arm64)

package simd

func vectorSets() []ISA { return nil }
