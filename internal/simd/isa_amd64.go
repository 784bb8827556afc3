//go:build !purego

package simd

import "golang.org/x/sys/cpu"

func vectorSets() []ISA {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		return []ISA{AVX2}
	}
	return nil
}
