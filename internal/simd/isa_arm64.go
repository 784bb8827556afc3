//go:build !purego

package simd

import "golang.org/x/sys/cpu"

// Every arm64 processor that Go runs on has NEON. Package cpu asks Linux, macOS and Windows about the extension.
func vectorSets() []ISA {
	if cpu.ARM64.HasASIMDDP {
		return []ISA{NEONDot, NEON}
	}
	return []ISA{NEON}
}
