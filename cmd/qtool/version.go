package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/qtool-dev/qtool/internal/simd"
)

// release is set by a release build, with -ldflags "-X main.release=VERSION".
var release string

func version() string {
	name := release
	if info, ok := debug.ReadBuildInfo(); ok && name == "" {
		name = info.Main.Version
	}
	return fmt.Sprintf("%s (%s/%s, %s kernels)", name, runtime.GOOS, runtime.GOARCH, simd.Active())
}
