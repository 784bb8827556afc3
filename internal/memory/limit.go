package memory

import (
	"cmp"
	"math"
	"runtime/metrics"
	"slices"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Limit is a bound on what the Go runtime can take from the system.
type Limit struct {
	// Bytes is the part of Whole that is left for it.
	Bytes, Whole int
	// Source says what sets it, such as "ulimit -v".
	Source string
	// Cap says that it is set on the process or its container, and is not simply the size of the machine.
	Cap bool
}

// Available returns the tightest of the bounds on this process.
func Available() Limit {
	limits := append([]Limit{from(memlimit.FromSystem, "this machine", false), from(memlimit.FromCgroup, "this container", true)}, ulimits()...)
	return slices.MinFunc(limits, func(a, b Limit) int { return cmp.Compare(a.Bytes, b.Bytes) })
}

func from(provider memlimit.Provider, source string, isCap bool) Limit {
	bytes, err := provider()
	if err != nil || bytes > math.MaxInt {
		bytes = math.MaxInt
	}
	return Limit{int(bytes), int(bytes), source, isCap}
}

// Held is what the Go runtime has taken and not given back.
func Held() int { return mapped() - metric("/memory/classes/heap/released:bytes") }

func mapped() int { return metric("/memory/classes/total:bytes") }

func metric(name string) int {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}
