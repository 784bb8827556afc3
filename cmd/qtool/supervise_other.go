//go:build !linux

package main

import "os"

func supervise([]string, []os.Signal) {}
