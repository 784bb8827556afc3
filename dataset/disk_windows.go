package dataset

import "golang.org/x/sys/windows"

// freeBytes is the room on a folder's disk.
func freeBytes(folder string) int64 {
	var free uint64
	if name, err := windows.UTF16PtrFromString(folder); err != nil || windows.GetDiskFreeSpaceEx(name, &free, nil, nil) != nil {
		return 0
	}
	return int64(free)
}
