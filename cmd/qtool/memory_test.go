package main

import (
	"flag"
	"testing"

	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/urfave/cli/v2"
)

func TestDefaultLimitsFollowMemory(t *testing.T) {
	defer allowed.Store(allowed.Load())
	for bytes, want := range map[int][4]int{
		64 << 30:  {1 << 30, 4 << 30, 128 << 20, 256 << 20},
		512 << 20: {512 << 20, 512 << 20, 64 << 20, 128 << 20},
	} {
		allowed.Store(&memory.Limit{Bytes: bytes})
		c := &call{Context: cli.NewContext(cli.NewApp(), &flag.FlagSet{}, nil)}
		limits := c.runtimeOptions().Limits
		images, err := c.imageOptions()
		must(t, err)
		if got := [4]int{limits.TensorBytes, limits.ArenaBytes, images.MaxPixels, c.limit(appendedBound)}; got != want {
			t.Errorf("in %d bytes: got %v, want %v", bytes, got, want)
		}
	}
}

func TestOnlyALargeHeapOfTensorsIsCollectedSooner(t *testing.T) {
	const megabyte = 1 << 20
	for _, c := range []struct {
		live, scanned uint64
		want          int
	}{{0, 0, 100}, {100, 1, 100}, {512, 1, 25}, {512, 512, 100}, {8000, 1, 10}} {
		if got := growthPercent(c.live*megabyte, c.scanned*megabyte); got != c.want {
			t.Errorf("%d MB with %d to scan may grow by %d%%, want %d%%", c.live, c.scanned, got, c.want)
		}
	}
}
