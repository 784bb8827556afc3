package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by a release build, with -ldflags "-X main.release=VERSION".
var release string

func version() string {
	name := release
	if info, ok := debug.ReadBuildInfo(); ok && name == "" {
		name = info.Main.Version
	}
	return fmt.Sprintf("%s (%s/%s)", name, runtime.GOOS, runtime.GOARCH)
}
