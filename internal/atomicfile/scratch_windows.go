package atomicfile

import (
	"os"

	"golang.org/x/sys/windows"
)

// Scratch makes a file in the temporary folder that the system deletes however the process ends.
func Scratch() (*os.File, error) {
	return os.OpenFile(temporaryIn(os.TempDir()), os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
