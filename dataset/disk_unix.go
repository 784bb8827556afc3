//go:build linux || darwin

package dataset

import "syscall"

// freeBytes is the room on a folder's disk.
func freeBytes(folder string) int64 {
	var disk syscall.Statfs_t
	if syscall.Statfs(folder, &disk) != nil {
		return 0
	}
	return int64(disk.Bavail * uint64(disk.Bsize))
}
