//go:build !windows

package atomicfile

import "os"

// Scratch makes a file in the temporary folder that the system deletes however the process ends.
func Scratch() (*os.File, error) {
	naming.Lock()
	defer naming.Unlock()
	file, err := os.CreateTemp("", "qtool-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}
