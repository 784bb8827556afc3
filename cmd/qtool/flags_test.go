package main

import "testing"

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int{
		"560000": 560_000, "560 kB": 560_000, "64KiB": 65_536, "1.5M": 1_500_000, "2mib": 2 << 20, "100B": 100, "5.6e5": 560_000,
		"": 0, "-5": 0, "1,5MB": 0, "256,000": 0, "kB": 0, "3 Tb": 0, "NaN": 0, "1e999": 1 << 62,
	} {
		if got := parseSize(text); got != want {
			t.Errorf("%q is %d bytes; want %d", text, got, want)
		}
	}
}
