package memory

import (
	"math"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Limit is a bound on what the Go runtime can take from the system.
type Limit struct {
	Bytes int
	// Source says what sets it, such as "ulimit -v".
	Source string
	// Cap says that it is set on the process or its container, and is not simply the size of the machine.
	Cap bool
}

// Available returns the tightest of the bounds on this process.
func Available() Limit {
	tightest := Limit{Bytes: math.MaxInt, Source: "this machine"}
	if bytes, err := memlimit.FromSystem(); err == nil {
		tightest.Bytes = int(min(bytes, math.MaxInt))
	}
	caps := ulimits()
	if bytes, err := memlimit.FromCgroup(); err == nil {
		caps = append(caps, Limit{int(min(bytes, math.MaxInt)), "this container", true})
	}
	for _, limit := range caps {
		if limit.Bytes < tightest.Bytes {
			tightest = limit
		}
	}
	return tightest
}

// Held is what the Go runtime has taken and not given back.
func Held() int { return mapped() - metric("/memory/classes/heap/released:bytes") }

func mapped() int { return metric("/memory/classes/total:bytes") }

func metric(name string) int {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}
