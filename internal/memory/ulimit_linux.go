package memory

import (
	"fmt"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// ulimits gives what ulimit -v and -d leave for the heap. They count the program too, and the first also counts mapped
// files and the addresses that Go reserves, which are hundreds of megabytes.
func ulimits() (limits []Limit) {
	var size, data, other int // in pages; they stay zero without /proc
	text, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(text), &size, &other, &other, &other, &other, &data)
	for _, u := range []struct {
		resource, pages int
		source          string
	}{{unix.RLIMIT_AS, size, "ulimit -v"}, {unix.RLIMIT_DATA, data, "ulimit -d"}} {
		var limit unix.Rlimit
		if unix.Getrlimit(u.resource, &limit) == nil && limit.Cur < math.MaxInt {
			whole, taken := int(limit.Cur), max(u.pages*os.Getpagesize()-mapped(), 0)
			limits = append(limits, Limit{whole - taken, whole, u.source, true})
		}
	}
	return limits
}
