//go:build !unix

package inputfile

// Map is [Read] on this system.
func Map(path string) ([]byte, error) { return Read(path) }
