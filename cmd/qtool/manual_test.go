//go:build manual

package main

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var (
	fenced   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```\n")
	ownLine  = regexp.MustCompile(`(?m)^(?:qtool|go run \./cmd/qtool) ((?:.*\\\n)*.*)`)
	exitNote = regexp.MustCompile(`# .*exits (\d)$`)
)

// TestManualCommands runs the qtool commands in each page's sh blocks, in order, in a copy of the example folder.
// Each must succeed, unless its comment ends in "exits N". A text block holds the output of the command before it,
// and a yaml block is written to recipe.yaml.
func TestManualCommands(t *testing.T) {
	examples := exampleFolder(t)
	for path, page := range pages(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			folder, printed := t.TempDir(), ""
			check(t, os.CopyFS(folder, os.DirFS(examples)))
			for _, block := range fenced.FindAllStringSubmatch(page, -1) {
				switch language, body := block[1], block[2]; language {
				case "sh":
					for _, line := range ownLine.FindAllStringSubmatch(body, -1) {
						printed = shell(t, folder, "qtool "+line[1])
					}
				case "text":
					if !resembles(printed, body) {
						t.Errorf("the page shows\n%s\nbut the command prints\n%s", body, printed)
					}
				case "yaml":
					check(t, os.WriteFile(filepath.Join(folder, "recipe.yaml"), []byte(body), 0o644))
				}
			}
		})
	}
}

func shell(t *testing.T, folder, line string) string {
	t.Helper()
	want := "0"
	if note := exitNote.FindStringSubmatch(line); note != nil {
		want = note[1]
	}
	var messages strings.Builder
	command := exec.CommandContext(t.Context(), "sh", "-c", line)
	command.Dir, command.Stderr = folder, &messages
	printed, err := command.Output()
	if strconv.Itoa(command.ProcessState.ExitCode()) != want {
		t.Errorf("%s\nshould exit with %s, but: %v\n%s", line, want, err, &messages)
	}
	return string(printed)
}

var fraction = regexp.MustCompile(`[-+]?\d+\.\d+(?: dB)?`)

// resembles reports whether shown is what was printed, but for spacing, for what a line "..." leaves out, and for
// the last digits of decimals, which differ between processors.
func resembles(printed, shown string) bool {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var parts []string
	for part := range strings.SplitSeq("\n"+shown, "\n...\n") {
		literals := fraction.Split(words(part), -1)
		for i := range literals {
			literals[i] = regexp.QuoteMeta(literals[i])
		}
		parts = append(parts, strings.Join(literals, "("+fraction.String()+")"))
	}
	found := regexp.MustCompile("^" + strings.Join(parts, ".*?") + "$").FindStringSubmatch(words(printed))
	for i, text := range fraction.FindAllString(shown, -1) {
		if found == nil || !near(found[i+1], text) {
			return false
		}
	}
	return found != nil
}

// near allows 1.5 dB; otherwise 1%, or for a small figure such as an error, 200 in its last digits up to 0.25.
func near(printed, shown string) bool {
	printed, printedLevel := strings.CutSuffix(printed, " dB")
	shown, level := strings.CutSuffix(shown, " dB")
	got, _ := strconv.ParseFloat(printed, 64)
	want, _ := strconv.ParseFloat(shown, 64)
	_, digits, _ := strings.Cut(shown, ".")
	slack := max(0.01*math.Abs(want), min(200*math.Pow10(-len(digits)), 0.25))
	if level {
		slack = 1.5
	}
	return level == printedLevel && math.Abs(got-want) <= slack
}

func TestManualResemblance(t *testing.T) {
	const printed = "Wrote a: 31.6 kB\nAll 9 ops\ntop-1   90.40%  +0.00\n40.3 dB\n"
	for shown, want := range map[string]bool{
		"Wrote a: 31.6 kB\nAll 9 ops\ntop-1 90.30% -0.10\n41.2 dB\n": true,
		"Wrote a: 31.7 kB\n...\n":                                    true,
		"...\nAll 9 ops\n...\n":                                      true,
		"Wrote a: 31.6 kB\nAll 9 ops\n":                              false,
		"Wrote a: 33.0 kB\n...\n":                                    false,
		"...\n38.0 dB\n":                                             false,
		"...\nAll 8 ops\n...\n":                                      false,
	} {
		if resembles(printed, shown) != want {
			t.Errorf("%q: want %t", shown, want)
		}
	}
}

var (
	codeSpan     = regexp.MustCompile("`(?:qtool |quantize |compare |inspect |--)[^`]*`")
	flagInText   = regexp.MustCompile(`--([a-z][a-z-]+)`)
	localLink    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchors = regexp.MustCompile(`[^\w -]`)
)

func TestManualNamesRealFlags(t *testing.T) {
	known := map[string]bool{"--help": true, "--version": true}
	for _, ofBenchmark := range []string{"--repeats", "--skip", "--budget", "--photos", "--large"} {
		known[ofBenchmark] = true
	}
	for _, c := range commands {
		for _, name := range c.flagNames() {
			known[name] = true
		}
	}
	for path, page := range pages(t) {
		spans := codeSpan.FindAllString(fenced.ReplaceAllString(page, ""), -1)
		for _, name := range flagInText.FindAllString(strings.Join(spans, " "), -1) {
			if !known[name] {
				t.Errorf("%s: no command has %s", path, name)
			}
		}
	}
}

func TestManualLinks(t *testing.T) {
	all := pages(t)
	for path, page := range all {
		for _, link := range localLink.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !anchors(all[target])[link[2]] {
				t.Errorf("%s: the link %s leads nowhere", path, link[0][1:])
			}
		}
	}
}

func anchors(page string) map[string]bool {
	found := map[string]bool{}
	for _, title := range heading.FindAllStringSubmatch(page, -1) {
		found[strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")] = true
	}
	return found
}

// pages reads the README and the other pages, by path.
func pages(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, pattern := range []string{"../../*.md", "../../docs/*.md"} {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			check(t, err)
			texts[path] = string(text)
		}
	}
	return texts
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
