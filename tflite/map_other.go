//go:build !unix

package tflite

import "os"

// mapFile reads the file, because Windows cannot replace one that is mapped.
func mapFile(path string) ([]byte, error) { return os.ReadFile(path) }
