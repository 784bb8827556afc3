package dataset

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/qtool-dev/qtool/internal/lists"
)

const (
	wildcards = "*?["
	anyDepth  = "**"
)

// match is a path that a pattern has reached.
type match struct {
	path string
	// open holds the names that wildcards have chosen since the pattern last named a folder.
	open []string
}

func (m match) child(name string) match {
	return match{filepath.Join(m.path, name), append(slices.Clip(m.open), name)}
}

// listGlob lists the files that a pattern matches, or if it matches only folders, the files in those.
// A folder that it leaves open is the class.
func listGlob(pattern string) ([]entry, error) {
	root, steps := stepsOf(pattern)
	matches, err := expand(match{path: root}, steps)
	if len(matches) == 0 && err == nil {
		err = errors.New("no file matches")
	}
	if err != nil {
		return nil, err
	}
	deep := slices.Contains(steps, anyDepth)
	files := slices.DeleteFunc(slices.Clone(matches), func(m match) bool { return isFolder(m.path) })
	if !deep && !slices.ContainsFunc(files, func(m match) bool { return kindOf(m.path) != unknownFiles || isPlain(m.path) }) && len(files) < len(matches) {
		return listGlob(filepath.Join(pattern, anyDepth))
	}
	parts := func(m match) []string { return strings.Split(m.path, string(filepath.Separator)) }
	slices.SortFunc(files, func(a, b match) int { return slices.Compare(parts(a), parts(b)) }) // as a folder is read
	files = slices.CompactFunc(files, func(a, b match) bool { return a.path == b.path })
	folders := lists.Map(files, func(m match) []string { return m.open[:len(m.open)-1] })
	level := classLevel(folders)
	entries := make([]entry, len(files))
	for i, m := range files {
		if !deep {
			level = len(folders[i]) - 1
		}
		if entries[i].path = m.path; level >= 0 && level < len(folders[i]) {
			entries[i].label.name = folders[i][level]
		}
	}
	return entries, nil
}

// stepsOf splits a pattern into the folder that it starts from, and a pattern for each name below that.
// The extension matches in any letter case.
func stepsOf(pattern string) (root string, steps []string) {
	if ext := filepath.Ext(pattern); kindOf(pattern) != unknownFiles {
		pattern = strings.TrimSuffix(pattern, ext) + "."
		for _, letter := range ext[1:] {
			pattern += fmt.Sprintf("[%c%c]", unicode.ToLower(letter), unicode.ToUpper(letter))
		}
	}
	root, _ = filepath.Split(pattern[:strings.IndexAny(pattern, wildcards+escape)])
	names := strings.FieldsFunc(filepath.ToSlash(pattern[len(root):]), func(r rune) bool { return r == '/' })
	for i, name := range names {
		switch last := i == len(names)-1; {
		case name == anyDepth && !last:
			steps = append(steps, anyDepth)
		case strings.HasPrefix(name, anyDepth): // **.jpg means **/*.jpg.
			steps = append(steps, anyDepth, "*"+strings.TrimLeft(name, "*"))
		case strings.HasSuffix(name, anyDepth) && !last:
			steps = append(steps, name[:len(name)-1], anyDepth)
		default:
			steps = append(steps, name)
		}
	}
	return filepath.Clean(root), slices.CompactFunc(steps, func(a, b string) bool { return a == anyDepth && b == anyDepth })
}

// escape is the character that makes a wildcard plain. Windows has none.
var escape = strings.Trim(`\`, string(filepath.Separator))

// expand follows the steps from a path. above holds the folders that ** has passed through, to which no link may lead back.
func expand(from match, steps []string, above ...fs.FileInfo) (found []match, err error) {
	if len(steps) == 0 {
		return []match{from}, nil
	}
	step, rest := steps[0], steps[1:]
	self, err := os.Stat(from.path)
	if err != nil || !self.IsDir() || isAmong(self, above) {
		return nil, nil
	}
	if !strings.ContainsAny(step, wildcards+escape) {
		named := match{path: filepath.Join(from.path, step)}
		if len(rest) == 0 {
			named = from.child(step)
		}
		if _, err := os.Lstat(named.path); err != nil {
			return nil, nil
		}
		return expand(named, rest)
	}
	children, err := os.ReadDir(from.path)
	if step != anyDepth { // As in a shell, * passes over what it may not read.
		above, err = nil, nil
	} else if err == nil {
		found, err = expand(from, rest)
		rest, above = steps, append(above, self)
	}
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		name := child.Name()
		matches, err := filepath.Match(step, name)
		if err != nil {
			return nil, err
		}
		if step == name || matches && (!hidden(name) || step[0] == name[0]) {
			below, err := expand(from.child(name), rest, above...)
			if err != nil {
				return nil, err
			}
			found = append(found, below...)
		}
	}
	return found, nil
}

var splitNames = lists.Set("train", "training", "val", "valid", "validation", "test", "testing", "eval", "calibration")

// classLevel finds the first level of folders that tells files apart, other than by their split.
// Failing that, it is the last level.
func classLevel(folders [][]string) int {
	for level := 0; ; level++ {
		names := map[string]bool{}
		for _, path := range folders {
			if level < len(path) {
				names[strings.ToLower(path[level])] = true
			}
		}
		if len(names) == 0 {
			return level - 1
		}
		for name := range names {
			if len(names) > 1 && !splitNames[name] {
				return level
			}
		}
	}
}
