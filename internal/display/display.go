// Package display formats names, figures and tables for people.
package display

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"github.com/qtool-dev/qtool/internal/lists"
)

// Text escapes the characters that would steer a terminal, but for line ends and tabs.
// The escapes are those of JSON, so valid JSON stays valid.
func Text(s string) string { return escape(s, "\n\t") }

// Name escapes every control character, so that a name from a file stays in its line and column.
func Name(s string) string { return escape(s, "") }

func escape(s, keep string) string {
	var b strings.Builder
	for _, r := range s {
		if (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(keep, r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Short is [Name] cut in the middle to at most width characters.
func Short(s string, width int) string {
	name := []rune(Name(s))
	if len(name) <= width {
		return string(name)
	}
	head := width / 3
	return string(name[:head]) + "…" + string(name[len(name)-(width-head-1):])
}

var trailingSpace = regexp.MustCompile(` +\n`)

// Table aligns rows in columns. Each cell passes through [Name], and each row ends its line.
func Table(rows [][]string) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(w, Name(cell), "\t")
		}
		fmt.Fprintln(w)
	}
	w.Flush()
	return trailingSpace.ReplaceAllString(b.String(), "\n")
}

// Bytes gives a size in decimal units, such as "4.2 MB".
func Bytes(n int) string {
	size, unit := float64(n), ""
	for _, larger := range []string{"kB", "MB", "GB"} {
		if size >= 999.95 {
			size, unit = size/1000, larger
		}
	}
	if unit == "" {
		return fmt.Sprintf("%d B", n)
	}
	return fmt.Sprintf("%.1f %s", size, unit)
}

// Percent gives a share of 1 as a percentage, such as "12.5%".
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// Count gives a number with its noun, such as "1 sample" or "2 samples".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Number gives a real number to three digits, with no exponent between 0.0001 and a million.
func Number(x float64) string {
	if size := math.Abs(x); size >= 999.5 && size < 1e6 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}

// Span gives a range such as "-1 to 0.992".
func Span(lo, hi float32) string { return Number(float64(lo)) + " to " + Number(float64(hi)) }

// Share gives part over whole as a percentage, with two digits even if it is tiny.
func Share(part, whole int) string {
	if share := float64(part) / float64(whole); share < 0.01 {
		return fmt.Sprintf("%.2g%%", 100*share)
	}
	return Percent(float64(part) / float64(whole))
}

// Wrap breaks a paragraph into lines of at most 100 characters, as far as its words allow.
// The first line begins with prefix, and the others with as many spaces.
func Wrap(prefix, paragraph string) string {
	const width = 100
	var lines []string
	line := prefix
	for i, word := range strings.Fields(Name(paragraph)) {
		if i > 0 && utf8.RuneCountInString(line+word) > width {
			lines, line = append(lines, line), strings.Repeat(" ", len(prefix))
		}
		line += word + " "
	}
	return trailingSpace.ReplaceAllString(strings.Join(append(lines, line), "\n")+"\n", "\n")
}

// Decibels gives a level such as "23.4 dB", and no minus sign to one that rounds to zero.
func Decibels(level float64) string {
	return strings.Replace(fmt.Sprintf("%.1f dB", level), "-0.0", "0.0", 1)
}

// Interval gives the ends of an interval in dB, such as "21.0 to 25.5".
func Interval(low, high float64) string {
	return strings.ReplaceAll(Decibels(low)+" to "+Decibels(high), " dB", "")
}

// List joins the first few items with commas, and counts the rest.
func List[T any](items []T, most int) string {
	texts := lists.Map(items[:min(len(items), most)], func(item T) string { return fmt.Sprint(item) })
	if more := len(items) - len(texts); more > 0 {
		texts = append(texts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(texts, ", ")
}
