package tokenizer

import (
	"errors"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

// span is a part of a text, in bytes.
type span struct{ start, end int }

// finder lists the matches in a text.
type finder func(text string) ([]span, error)

func (s *step) finder() (finder, error) {
	if s.Pattern.Regex != nil {
		return findPattern(*s.Pattern.Regex)
	} else if s.Pattern.String == nil || *s.Pattern.String == "" {
		return nil, errors.New("a step has no pattern")
	}
	return findString(*s.Pattern.String), nil
}

func findString(wanted string) finder {
	return func(text string) (matches []span, _ error) {
		for done := 0; ; {
			at := strings.Index(text[done:], wanted)
			if at < 0 {
				return matches, nil
			}
			matches, done = append(matches, span{done + at, done + at + len(wanted)}), done+at+len(wanted)
		}
	}
}

func findRunes(wanted func(rune) bool) finder {
	return func(text string) (matches []span, _ error) {
		for at, r := range text {
			if wanted(r) {
				matches = append(matches, span{at, at + utf8.RuneLen(r)})
			}
		}
		return matches, nil
	}
}

const escape = `\\(?:[pP]\{[A-Z][a-z]?\}|[sSdDrntf]|[^\pL\pN])`

// sharedSyntax matches the patterns that mean the same to regexp2 as to Oniguruma, which the reference uses.
// They differ in \w, \b, anchors, flags, nested classes and what may follow a count.
var sharedSyntax = regexp.MustCompile(`^(?:` + escape + `|\[(?:` + escape + `|&?[^\\\[\]&])+\]|\((?:\?(?:i?:|<?[=!])|\b|\B)|\{\d+(?:,\d*)?\}|[^\\\[({^$])*$`)

var foreignSyntax = regexp.MustCompile(`\d\}[+?]|(?:^|[^\\])\(\?(?:[^:=!<i]|i[^:]|<[^=!])`)

// patience is how long a pattern may search, besides a time for each byte that is some fifty times the usual.
var patience = 5 * time.Second

const patiencePerByte = 10 * time.Microsecond

func findPattern(pattern string) (finder, error) {
	const longest = 1 << 12
	if len(pattern) > longest || !sharedSyntax.MatchString(pattern) || foreignSyntax.MatchString(pattern) {
		return nil, refuse("the pattern %.80q", pattern)
	}
	compiled, err := regexp2.Compile(pattern)
	if err != nil {
		return nil, refuse("the pattern %.80q", pattern)
	}
	compiled.MatchTimeout = patience
	return func(text string) (matches []span, _ error) {
		deadline := time.Now().Add(patience + time.Duration(len(text))*patiencePerByte)
		match, err := compiled.FindStringMatch(text)
		for ; match != nil && time.Now().Before(deadline); match, err = compiled.FindNextMatch(match) {
			start, length := match.ByteRange()
			if length > 0 || matches == nil || matches[len(matches)-1].end < start {
				matches = append(matches, span{start, start + length})
			}
		}
		if err != nil || match != nil {
			return nil, refuse("the pattern %.80q, which takes too long,", pattern)
		}
		return matches, nil
	}, nil
}
