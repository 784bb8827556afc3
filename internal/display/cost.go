package display

import "fmt"

// Large gives a count to three digits, such as "7.7 million cycles".
func Large(count float64, plural string) string {
	switch {
	case count >= 999.5e6:
		return fmt.Sprintf("%s billion %s", Number(count/1e9), plural)
	case count >= 999.5e3:
		return fmt.Sprintf("%s million %s", Number(count/1e6), plural)
	case count >= 9995:
		return fmt.Sprintf("%s thousand %s", Number(count/1e3), plural)
	}
	return fmt.Sprintf("%.0f %s", count, plural)
}

// Time gives a time in seconds as milliseconds, and one in any other unit as a count.
func Time(time float64, unit string) string {
	if unit == "seconds" {
		return Number(1000*time) + " ms"
	}
	return Large(time, unit)
}

// Ratio gives a ratio of estimates, to two digits.
func Ratio(ratio float64) string {
	if ratio >= 9.95 {
		return fmt.Sprintf("%.0f", ratio)
	}
	return fmt.Sprintf("%.2g", ratio)
}
