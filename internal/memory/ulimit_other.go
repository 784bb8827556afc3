//go:build !linux

package memory

func ulimits() []Limit { return nil }
