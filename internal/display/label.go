package display

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	// scope is one step of a name's path. A number alone belongs to the step before it, as in "layer.3/".
	scope = regexp.MustCompile(`[^/.]*(?:[/.]\d+\b)*[/.]?`)
	// numbered finds a layer's number, and not the digit in a word such as conv2d.
	numbered = regexp.MustCompile(`(?:[_/.]|layer|block|stage)\d+`)
)

// Label shortens a value's name to at most width characters. Converters join the names of fused ops with semicolons,
// so it keeps the first of those. Of that it keeps the last scope, and the numbers that tell like layers apart.
func Label(s string, width int) string {
	first, _, _ := strings.Cut(strings.TrimLeft(s, ";"), ";")
	scopes := scope.FindAllString(Short(first, 1000), -1)
	text := func() string {
		return strings.Join(slices.CompactFunc(slices.Clone(scopes), func(a, b string) bool { return a == "…" && b == "…" }), "")
	}
	for _, shorten := range []func(string) string{
		func(scope string) string {
			if numbered.MatchString(scope) {
				return scope
			}
			return "…"
		},
		func(scope string) string { return Short(scope, 12) },
		func(string) string { return "…" },
	} {
		for i := 0; i < len(scopes)-1 && utf8.RuneCountInString(text()) > width; i++ {
			scopes[i] = shorten(scopes[i])
		}
	}
	return Short(text(), width)
}
