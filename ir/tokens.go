package ir

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"text/scanner"
	"unicode"

	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A token is a word (a name or a number), a string in quotes, or one mark.
type token struct {
	kind rune
	text string
	at   scanner.Position
}

// tokens reads the text form, two tokens ahead. After the first error it is at the end of the text.
type tokens struct {
	scanner    scanner.Scanner
	now, after token
	err        error
}

func newTokens(text []byte) *tokens {
	t := &tokens{}
	t.scanner.Init(transform.NewReader(bytes.NewReader(text), encodings.BOMOverride(transform.Nop)))
	t.scanner.Mode = scanner.ScanIdents | scanner.ScanStrings | scanner.ScanComments
	t.scanner.IsIdentRune = func(r rune, i int) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_.%+-", r) || r == '/' && i > 0
	}
	t.scanner.Error = func(s *scanner.Scanner, message string) { t.fail(token{at: s.Pos()}, "%s", message) }
	t.take()
	t.take()
	return t
}

func (t *tokens) fail(where token, format string, args ...any) {
	if t.err == nil {
		t.err = fmt.Errorf("line %d, column %d: %s", max(where.at.Line, 1), max(where.at.Column, 1), fmt.Sprintf(format, args...))
	}
	t.now, t.after = token{kind: scanner.EOF}, token{kind: scanner.EOF}
}

// want reports that a token is not what the grammar needs.
func (t *tokens) want(found token, wanted string) {
	switch {
	case found.kind == scanner.EOF:
		t.fail(found, "the text ends; want %s", wanted)
	case found.text == elided:
		t.fail(found, "data are left out here; this is the brief form, which cannot be read back")
	default:
		t.fail(found, "found %.40q; want %s", found.text, wanted)
	}
}

func (t *tokens) take() token {
	taken := t.now
	if t.err == nil {
		kind := t.scan()
		if t.err == nil {
			t.now, t.after = t.after, token{kind, t.scanner.TokenText(), t.scanner.Position}
		}
	}
	return taken
}

// scan skips comments. One that holds a lone carriage return would swallow what an editor shows as further lines.
func (t *tokens) scan() rune {
	kind := t.scanner.Scan()
	for ; kind == scanner.Comment; kind = t.scanner.Scan() {
		if comment := t.scanner.TokenText(); strings.HasPrefix(comment, "//") && strings.Contains(strings.TrimSpace(comment), "\r") {
			t.fail(token{at: t.scanner.Position}, "a line ends in a lone carriage return; save the file with LF or CRLF line ends")
		}
	}
	return kind
}

func (t *tokens) more() bool { return t.now.kind != scanner.EOF }

func (t *tokens) accept(text string) bool {
	found := t.now.text == text
	if found {
		t.take()
	}
	return found
}

func (t *tokens) expect(text string) {
	if !t.accept(text) {
		t.want(t.now, strconv.Quote(text))
	}
}

// separated reads one or more items with commas between them.
func (t *tokens) separated(item func()) {
	for item(); t.accept(","); {
		item()
	}
}

// enclosed reads a list of items, which may be empty, between two marks such as "()".
func (t *tokens) enclosed(marks string, item func()) {
	if t.expect(marks[:1]); !t.accept(marks[1:]) {
		t.separated(item)
		t.expect(marks[1:])
	}
}

func listOf[T any](t *tokens, marks string, item func() T) []T {
	var items []T
	t.enclosed(marks, func() { items = append(items, item()) })
	return items
}

// read converts the next token.
func read[T any](t *tokens, wanted string, convert func(string) (T, error)) T {
	found := t.take()
	value, err := convert(found.text)
	if err != nil {
		t.want(found, wanted)
	}
	return value
}

func (t *tokens) int() int       { return read(t, "an integer", strconv.Atoi) }
func (t *tokens) float() float32 { return read(t, "a number", parseFloat) }

func (t *tokens) ints() []int       { return listOf(t, "{}", t.int) }
func (t *tokens) floats() []float32 { return listOf(t, "{}", t.float) }

func (t *tokens) word(wanted string) token {
	found := t.take()
	if found.kind != scanner.Ident || found.text == elided {
		t.want(found, wanted)
	}
	return found
}

// text reads a word or a string.
func (t *tokens) text() string {
	if t.now.kind == scanner.String {
		return read(t, "a string", strconv.Unquote)
	}
	return t.word("a word or a string").text
}

func (t *tokens) bytes() []byte {
	return read(t, "base64 in quotes", func(text string) ([]byte, error) {
		unquoted, err := strconv.Unquote(text)
		if err != nil {
			return nil, err
		}
		return base64.StdEncoding.DecodeString(unquoted)
	})
}

// label reads what a value or function goes by, and its name.
func (t *tokens) label() (label token, name string) {
	label = t.word("a name")
	if t.now.kind == scanner.String {
		return label, t.text()
	}
	if strings.HasPrefix(label.text, "%") {
		return label, ""
	}
	return label, label.text
}
